"""Where the table is, among the cells of a file or sheet."""

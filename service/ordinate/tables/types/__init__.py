"""The grammar of a cell: numbers, times and levels, in every format alike."""

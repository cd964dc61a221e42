"""What can be asked of a trained model: its summary, plots and schema, and how it does on new rows."""

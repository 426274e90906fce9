"""Other programs' annotations, in and out."""

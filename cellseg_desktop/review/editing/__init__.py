"""Pure functions from gestures to edits. Points and shapes are in slide pixels."""

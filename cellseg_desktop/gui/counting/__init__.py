"""Starting a count from the window, and following it."""

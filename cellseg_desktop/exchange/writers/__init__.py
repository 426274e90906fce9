"""One module for each format that is written. Each writes to the path that it is given, as it goes."""

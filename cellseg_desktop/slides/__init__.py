"""From a file to RGB regions and a pixel size."""

"""From pixels to cells."""

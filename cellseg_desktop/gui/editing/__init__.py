"""The tools, commands and panels that correct cells and draw regions."""

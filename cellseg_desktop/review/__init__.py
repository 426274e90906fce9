"""The work on one slide: cells, regions, classes, edits and undo."""

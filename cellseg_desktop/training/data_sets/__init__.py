"""Marked pictures from reviews, folders and other tools' files, for training and for scoring."""

"""Learning from corrections, comparing models, and managing them."""

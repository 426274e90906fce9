"""Background work, with progress and cancelling."""

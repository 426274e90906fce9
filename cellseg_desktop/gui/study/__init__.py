"""A folder of images: their state and details, and counting them all."""

"""Reports, and the marrow area that their densities divide by."""

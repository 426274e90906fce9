"""Counts, measurements and the differential."""

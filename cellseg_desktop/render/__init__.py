"""Slide and overlay tiles as arrays."""

"""The side panels of counts and layers."""

"""The slide on screen: navigation, and the layers drawn on it."""

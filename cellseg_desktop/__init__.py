"""Find, correct and count every cell on a bone marrow slide."""

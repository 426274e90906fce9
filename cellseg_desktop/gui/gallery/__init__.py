"""Pictures of the cells by class, to confirm and correct."""

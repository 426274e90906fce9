"""From a smear to a checked differential: counting, looking over the fields, and the panel."""

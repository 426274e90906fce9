"""How each shipped model is made. A recipe module has `train(data, out, run) -> Model`."""

RECIPES = ("section", "smear")

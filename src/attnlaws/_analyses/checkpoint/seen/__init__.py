"""A model's heads as the tokens of a text see them."""

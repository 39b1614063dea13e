"""Board and device definitions, and the model's estimated resource use on them."""

"""The model that needs no key: it plans by the brief's wording, ranks with a small trained model, and only quotes."""

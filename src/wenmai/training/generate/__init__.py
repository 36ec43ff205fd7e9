"""Training a model that writes text."""

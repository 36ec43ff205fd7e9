"""Training matchers."""

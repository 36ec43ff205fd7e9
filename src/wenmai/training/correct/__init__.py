"""Training spelling correctors."""

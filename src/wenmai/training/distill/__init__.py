"""Teaching a small model from a larger one."""

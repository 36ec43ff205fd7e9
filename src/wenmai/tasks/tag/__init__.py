"""Entity recognition, and any other job that labels spans."""

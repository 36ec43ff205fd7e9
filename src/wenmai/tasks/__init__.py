"""One package per task: its results, decoding and metrics."""

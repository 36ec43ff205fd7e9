"""Everything that imports PyTorch: the loop, the exporter, and each task's networks."""

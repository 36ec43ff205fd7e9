"""From a PyTorch module to a fused int8 ONNX graph, and from that graph back to weights."""

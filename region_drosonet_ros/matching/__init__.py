"""From a view to evidence for each place: the ONNX graph, and the meaning of its outputs."""

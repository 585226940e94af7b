"""Regions, the ONNX graph, training and the map file."""

"""The largest inputs that are accepted."""

MAX_PLACES = 50_000
MAX_IMAGE_SIDE = 16_384
MAX_IMAGE_PIXELS = 8192 * 8192
# Protocol buffers, and so ONNX files, end at 2 GiB.
MAX_MAP_BYTES = 2_000_000_000

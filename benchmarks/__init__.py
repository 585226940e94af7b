"""Measurements for docs/benchmarks.md. Run each as `python -m benchmarks.NAME`."""

import os

# As the commands do, before NumPy and OpenCV load.
os.environ.setdefault('OPENBLAS_NUM_THREADS', '1')
os.environ.setdefault('OPENCV_FOR_THREADS_NUM', '1')

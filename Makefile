PYTHON_IN_VENV := .venv/bin/python

.PHONY: setup demo test test-humble lint

setup: .venv/ready

.venv/ready: tools/setup_venv.sh tools/requirements.txt tools/requirements-ros-wheels.txt
	bash tools/setup_venv.sh
	touch $@

demo: setup
	$(PYTHON_IN_VENV) -m tools.demo

lint: setup
	$(PYTHON_IN_VENV) -m ruff check .
	$(PYTHON_IN_VENV) -m ruff format --check .
	$(PYTHON_IN_VENV) -m mypy

test: lint
	OPENBLAS_NUM_THREADS=1 OPENCV_FOR_THREADS_NUM=1 $(PYTHON_IN_VENV) -m pytest

# The tests that need no ROS, on the library versions that Humble's users have.
PYTHON_3_10 ?= python3.10

.venv-humble/ready: tools/requirements-humble.txt
	$(PYTHON_3_10) -m venv .venv-humble
	.venv-humble/bin/pip install --quiet -r $<
	touch $@

test-humble: .venv-humble/ready
	OPENBLAS_NUM_THREADS=1 .venv-humble/bin/python -m pytest

name: test

on: [push, pull_request]

env:
  ROS_AUTOMATIC_DISCOVERY_RANGE: LOCALHOST
  ROS_DOMAIN_ID: 42

jobs:
  without-ros:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make test

  distribution:
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy, kilted, lyrical]
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    container: ros:${{ matrix.distro }}-ros-base
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/region_drosonet_ros
      - name: Install
        run: |
          apt-get update
          apt-get install -y python3-venv python3-numpy
          rosdep update
          rosdep install -y --from-paths src --ignore-src \
            --skip-keys "python3-onnxruntime-pip python3-rosbags-pip"
          python3 -m venv --system-site-packages ~/vpr_venv
          numpy=$(python3 -c 'import numpy; print("numpy<2" if numpy.__version__ < "2" else "numpy")')
          ~/vpr_venv/bin/pip install "$numpy" onnxruntime onnx mcap "rosbags>=0.11.7" scikit-learn --upgrade
      - name: Build and test
        run: |
          source /opt/ros/${{ matrix.distro }}/setup.bash
          source ~/vpr_venv/bin/activate
          python -m colcon build
          source install/setup.bash
          python -m colcon test --return-code-on-test-failure --event-handlers console_direct+

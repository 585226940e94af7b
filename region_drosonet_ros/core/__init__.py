"""Views, poses and the camera model. No I/O."""

# Copy this file, edit it, and give it as params_file:=FILE. These values are the defaults.
/**:
  ros__parameters:
    # The map. Empty means $ROS_HOME/region_drosonet/map.onnx.
    model: ""
    # Empty means the topic that the map was trained on, or camera/image_raw in a namespace.
    image_topic: ""
    # auto (follow the camera), reliable or best_effort.
    image_reliability: auto
    # Turns the sequence filter off.
    single_frame: false
    # Used while it is published. Empty turns it off.
    odom_topic: odom
    # Broadcast the map's frame to the odometry's. Leave it off if AMCL owns that link.
    publish_tf: false
    # Where ~/relocalize sends its pose, and whether to send one unasked, as soon as possible.
    initialpose_topic: initialpose
    relocalize_on_start: false
    threads: 1
    # false leaves configure and activate to a lifecycle manager.
    autostart: true

    # The rest can be changed while the node runs.
    min_confidence: 0.9
    # Frames a second; 0.0 processes all.
    max_rate: 0.0
    # Seconds: ~/relocalize refuses an older pose.
    max_pose_age: 1.0
    # Floors of an unverified pose's deviation, in metres and radians.
    min_position_sigma: 0.5
    min_yaw_sigma: 0.15

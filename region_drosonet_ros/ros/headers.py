"""Turning deserialized headers back into ROS messages."""

from typing import Any

from std_msgs.msg import Header


def ros_header(recorded: Any) -> Header:
    """The header of a message that `recordings.messages` deserialized."""
    header = Header(frame_id=recorded.header.frame_id)
    header.stamp.sec = recorded.header.stamp.sec
    header.stamp.nanosec = recorded.header.stamp.nanosec
    return header

"""Starting and ending a process's use of ROS."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import rclpy
from rclpy.exceptions import InvalidTopicNameException
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.signals import SignalHandlerOptions

from region_drosonet_ros.errors import VprError
from region_drosonet_ros.signals import ending_signals


@contextmanager
def ros_session(ros_arguments: list[str]) -> Iterator[threading.Event]:
    """Gives an event that the signals to end set.

    rclpy's own handlers would end the context under a running callback, with a traceback.
    """
    stop = threading.Event()
    for number in ending_signals():
        signal.signal(number, lambda *_: stop.set())
    try:
        rclpy.init(args=ros_arguments, signal_handler_options=SignalHandlerOptions.NO)
    except (RuntimeError, rclpy_implementation.UnknownROSArgsError) as error:
        raise VprError(f'ROS refused the arguments or the parameter file: {error}') from error
    try:
        yield stop
    except InvalidTopicNameException as error:
        raise VprError(str(error)) from error
    finally:
        rclpy.shutdown()

"""The node's parameters: declared, checked and kept as plain values."""

import difflib
import math
from collections.abc import Callable
from dataclasses import Field, dataclass, field, fields
from typing import Any

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.parameter import Parameter

from region_drosonet_ros import defaults
from region_drosonet_ros.errors import VprError


def _parameter(default: Any, description: str, **rules: Any) -> Any:
    return field(default=default, metadata={'description': description, **rules})


@dataclass
class Parameters:
    model: str = _parameter('', 'The map. Empty means $ROS_HOME/region_drosonet/map.onnx.')
    image_topic: str = _parameter(
        '', f"The camera. Empty means the map's topic, or {defaults.IMAGE_TOPIC} in a namespace."
    )
    image_reliability: str = _parameter(
        'auto', "auto follows the camera's.", choices=('auto', 'reliable', 'best_effort')
    )
    min_confidence: float = _parameter(
        defaults.MIN_CONFIDENCE, 'Matches below this are not reported.', limits=(0, 1), live=True
    )
    single_frame: bool = _parameter(False, 'Turns the sequence filter off.')
    max_rate: float = _parameter(
        0.0, 'The most frames to process a second; 0 means all.', limits=(0, 1000), live=True
    )
    max_pose_age: float = _parameter(
        1.0, 'The oldest pose that ~/relocalize sends, in seconds.', limits=(0, 3600), live=True
    )
    min_position_sigma: float = _parameter(
        defaults.MIN_POSITION_SIGMA,
        "The floor of an unverified pose's deviation in x and y, in metres.",
        limits=(0, 100),
        live=True,
    )
    min_yaw_sigma: float = _parameter(
        defaults.MIN_YAW_SIGMA,
        "The floor of an unverified pose's deviation in yaw, in radians.",
        limits=(0, 4),
        live=True,
    )
    odom_topic: str = _parameter(
        'odom', 'Odometry, used while it is published. Empty turns it off.'
    )
    publish_tf: bool = _parameter(False, "Broadcast the map's frame to the odometry's.")
    initialpose_topic: str = _parameter('initialpose', 'Where ~/relocalize sends its pose.')
    relocalize_on_start: bool = _parameter(False, 'Send one pose there as soon as it is possible.')
    threads: int = _parameter(1, 'Threads for inference.', limits=(1, 64))
    autostart: bool = _parameter(True, 'Configure and activate without a lifecycle manager.')


_FIELDS = {each.name: each for each in fields(Parameters)}


def declare_parameters(node: Node, is_configured: Callable[[], bool]) -> Parameters:
    """The result follows later changes."""
    values = Parameters()
    for name, spec in _FIELDS.items():
        given = node._parameter_overrides.get(name)
        if given is not None and (problem := _problem(spec, given.value)):
            raise VprError(f'The parameter {problem}.')
        value = node.declare_parameter(name, spec.default, _descriptor(spec)).value
        setattr(values, name, _converted(spec, value))
    for name in node._parameter_overrides.keys() - _FIELDS.keys():
        for meant in difflib.get_close_matches(name.lower(), _FIELDS, n=1, cutoff=0.85):
            node.get_logger().warning(f'Ignoring the parameter {name}. Did you mean {meant}?')

    def on_set(changes: list[Parameter]) -> SetParametersResult:
        ours = [(_FIELDS[each.name], each.value) for each in changes if each.name in _FIELDS]
        for spec, value in ours:
            problem = _problem(spec, value)
            fixed = is_configured() and not spec.metadata.get('live')
            if not problem and fixed and value != getattr(values, spec.name):
                problem = f'{spec.name} is read on configure: deactivate and clean up first'
            if problem:
                return SetParametersResult(successful=False, reason=problem)
        for spec, value in ours:
            setattr(values, spec.name, _converted(spec, value))
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(on_set)
    return values


def _converted(spec: 'Field[Any]', value: Any) -> Any:
    return float(value) if isinstance(spec.default, float) else value


def _problem(spec: 'Field[Any]', value: Any) -> str | None:
    kind = type(spec.default)
    if type(value) is not kind and (kind, type(value)) != (float, int):
        expected = {str: 'text', bool: 'true or false', int: 'a whole number', float: 'a number'}
        return f'{spec.name} must be {expected[kind]}, not {value!r}'
    lowest, highest = spec.metadata.get('limits', (-math.inf, math.inf))
    if 'limits' in spec.metadata and not lowest <= value <= highest:
        return f'{spec.name} must be from {lowest} to {highest}, not {value}'
    if value not in spec.metadata.get('choices', [value]):
        return f'{spec.name} must be one of {", ".join(spec.metadata["choices"])}, not {value!r}'
    return None


def _descriptor(spec: 'Field[Any]') -> ParameterDescriptor:
    descriptor = ParameterDescriptor(
        description=spec.metadata['description'],
        additional_constraints=', '.join(spec.metadata.get('choices', ())),
    )
    if isinstance(spec.default, float):
        lowest, highest = map(float, spec.metadata['limits'])
        descriptor.floating_point_range = [FloatingPointRange(from_value=lowest, to_value=highest)]
        descriptor.dynamic_typing = True  # People write 10 for 10.0.
    elif 'limits' in spec.metadata:
        lowest, highest = spec.metadata['limits']
        descriptor.integer_range = [IntegerRange(from_value=lowest, to_value=highest, step=1)]
    return descriptor

"""Reading format 1. Its weights move into today's graph, so one matcher serves every map."""

import base64
import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import poses
from region_drosonet_ros.maps.connections import connect
from region_drosonet_ros.maps.format_2 import read_settings
from region_drosonet_ros.maps.places import NO_POSES, Place, Route, with_variety_and_repeats
from region_drosonet_ros.maps.route_map import Map
from region_drosonet_ros.maps.site import Site
from region_drosonet_ros.matching.calibration import Calibration
from region_drosonet_ros.matching.graph import Encoder, map_graph
from region_drosonet_ros.matching.matcher import Model
from region_drosonet_ros.matching.settings import Settings
from region_drosonet_ros.matching.units import Classifiers

# The files hold none. These belong to their weights, so a later refit leaves them alone.
_CALIBRATIONS = {
    'robust': Calibration(5.91, 19.59, 61.48, -120.26, 27.4, 0.52, -5.46, 4.28),
    'paper': Calibration(0.0, 0.0, 0.0, 0.0, 0.0, 0.79, -2.33, 0.57),
}
_CANDIDATES_IN_A_SMALL_MAP, _CODE_ONE = 24, 63
_TOO_OLD = (
    'the route was taught in map format 1. Teach it again with '
    '`ros2 run region_drosonet_ros edit MAP --add RECORDING --replace --force`, or with `train`'
)


def read(model: onnx.ModelProto, metadata: Mapping[str, str]) -> Map:
    description = json.loads(metadata['description'])
    settings = read_settings(description['settings'])
    # The files give the count after it has grown with the map.
    settings = replace(settings, candidates=min(settings.candidates, _CANDIDATES_IN_A_SMALL_MAP))
    site = _site(description['places'], metadata['pictures'].split())
    converted = Model(settings, _CALIBRATIONS[settings.preset], _rebuilt(model.graph, settings))
    return Map(site, connect(site), converted, version=1)


def _site(table: dict[str, Any], pictures: list[str]) -> Site:
    routes = {
        number: Route(**route, why_no_landmarks=_TOO_OLD if route['pose_source'] else NO_POSES)
        for number, route in enumerate(table['routes'])
    }
    places = [
        Place(
            number=number,
            route=table['route'][number],
            frame=table['frame'][number],
            stamp=table['stamp'][number],
            file=table['file'][number],
            pose=np.array(table['pose'][number] or poses.UNKNOWN, float),
            jpeg=base64.b64decode(picture),
        )
        for number, picture in enumerate(pictures)
    ]
    places = with_variety_and_repeats(places) if any(table['alike']) else places
    has_odometry = any(route.has_odometry_poses for route in routes.values())
    return Site(routes, places, len(routes), len(places), int(has_odometry))


def _rebuilt(graph: onnx.GraphProto, settings: Settings) -> bytes:
    """The constants have no telling names, so each is found by the operator that takes it."""
    constants = {each.name: each for each in graph.initializer}

    def taken_by(operator: str, position: int, dimensions: int) -> list[Array]:
        names = (node.input[position] for node in graph.node if node.op_type == operator)
        found = (constants[name] for name in names if name in constants)
        return [numpy_helper.to_array(each) for each in found if len(each.dims) == dimensions]

    matrices = taken_by('MatMulInteger', 1, 2)
    projections, weights = matrices[: -settings.units], np.array(matrices[-settings.units :])
    if settings.preset == 'paper':
        scale = float(taken_by('Mul', 1, 0)[0])
        encoder = Encoder(settings, np.array(projections))
        return map_graph(encoder, Classifiers(weights, scale, None), None)
    encoder = Encoder(
        settings,
        np.array(projections),
        route_mean=taken_by('Sub', 1, 2)[0],
        basis=taken_by('Conv', 1, 4)[-1],
    )
    centre = 1 - taken_by('Add', 1, 2)[0] / _CODE_ONE
    return map_graph(encoder, Classifiers(weights, 1.0, centre), taken_by('Gather', 0, 3)[0])

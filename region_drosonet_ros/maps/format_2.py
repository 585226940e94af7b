"""Reading and writing format 2, as docs/map-format.md gives it.

Every name on disk is spelt out here, so that renaming a field in memory changes no file.
"""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core.camera import Camera, Lens
from region_drosonet_ros.maps.places import Place, Route, Survey
from region_drosonet_ros.maps.route_graph import RouteGraph
from region_drosonet_ros.maps.route_map import Map
from region_drosonet_ros.maps.site import Site
from region_drosonet_ros.matching.calibration import Calibration
from region_drosonet_ros.matching.matcher import Model
from region_drosonet_ros.matching.settings import Settings

_TENSOR_TYPES = {
    'number': '<i8',
    'route': '<i8',
    'frame': '<i8',
    'stamp': '<f8',
    'pose': '<f8',
    'correction': '<f4',
    'degrees': '<f8',
    'variety': '<f8',
    'repeats': 'u1',
    'view_end': '<i8',
    'views': 'u1',
    'landmark_end': '<i8',
    'landmarks': '<f4',
    'links': '<i8',
    'twins': '<i8',
    'lookalikes': '<i8',
}
_WEIGHT_NAMES = ('lead', 'wins', 'sharpness', 'fit', 'relative_fit', 'vote', 'small_map', 'bias')


def write(route_map: Map) -> tuple[onnx.ModelProto, dict[str, str]]:
    """What follows the graph: the places' tensors, and the metadata."""
    site, places = route_map.site, route_map.site.places
    columns: dict[str, Any] = {
        'number': site.number,
        'route': site.route,
        'frame': [place.frame for place in places],
        'stamp': [math.nan if place.stamp is None else place.stamp for place in places],
        'pose': site.pose,
        'correction': [place.correction for place in places],
        'degrees': [place.degrees for place in places],
        'variety': [place.variety for place in places],
        'repeats': site.repeats,
        'view_end': np.cumsum([len(place.jpeg) for place in places]),
        'views': np.frombuffer(b''.join(place.jpeg for place in places), np.uint8),
        'landmark_end': np.cumsum([len(place.landmarks) for place in places]),
        'landmarks': np.concatenate([place.landmarks for place in places]),
        'links': route_map.graph.links,
        'twins': route_map.graph.twins,
        'lookalikes': route_map.graph.lookalikes,
    }
    data = onnx.ModelProto()
    data.training_info.add().algorithm.initializer.extend(
        numpy_helper.from_array(np.asarray(columns[name], kind), name)
        for name, kind in _TENSOR_TYPES.items()
    )
    description = {
        'settings': _write_settings(route_map.model.settings),
        'calibration': _write_calibration(route_map.model.calibration),
        'empty_blocks': route_map.model.empty_blocks,
        'routes': [_write_route(number, route) for number, route in site.routes.items()],
        'next': {'route': site.next_route, 'place': site.next_place, 'origin': site.next_origin},
        'file': [place.file for place in places],
        'label': [place.label for place in places],
    }
    return data, {'description': json.dumps(description, separators=(',', ':'))}


def read(model: onnx.ModelProto, metadata: Mapping[str, str]) -> Map:
    description = json.loads(metadata['description'])
    tensors = {
        each.name: np.frombuffer(each.raw_data, _TENSOR_TYPES[each.name]).reshape(tuple(each.dims))
        for each in model.training_info[0].algorithm.initializer
    }
    site = Site(
        routes={route['number']: _read_route(route) for route in description['routes']},
        places=_read_places(tensors, description),
        next_route=description['next']['route'],
        next_place=description['next']['place'],
        next_origin=description['next']['origin'],
    )
    model.ClearField('training_info')
    model.ClearField('metadata_props')
    trained = Model(
        read_settings(description['settings']),
        _read_calibration(description['calibration']),
        model.SerializeToString(),
        tuple(description['empty_blocks']),
    )
    graph = RouteGraph(site.repeats, tensors['links'], tensors['twins'], tensors['lookalikes'])
    return Map(site, graph, trained, version=2)


def _read_places(tensors: dict[str, Array], description: dict[str, Any]) -> list[Place]:
    views = np.split(tensors['views'], tensors['view_end'][:-1])
    landmarks = np.split(tensors['landmarks'], tensors['landmark_end'][:-1])
    return [
        Place(
            number=int(tensors['number'][index]),
            route=int(tensors['route'][index]),
            frame=int(tensors['frame'][index]),
            stamp=None if math.isnan(stamp) else stamp,
            file=description['file'][index],
            label=description['label'][index],
            pose=tensors['pose'][index],
            correction=tuple(tensors['correction'][index].tolist()),
            degrees=tuple(tensors['degrees'][index].tolist()),
            variety=float(tensors['variety'][index]),
            repeats=bool(tensors['repeats'][index]),
            jpeg=views[index].tobytes(),
            landmarks=landmarks[index],
        )
        for index, stamp in enumerate(tensors['stamp'].tolist())
    ]


def _write_route(number: int, route: Route) -> dict[str, Any]:
    return {
        'number': number,
        'source': route.source,
        'frames': {'read': route.frames, 'undecodable': route.undecodable, 'blank': route.blank},
        'poses': {
            'source': route.pose_source,
            'frame_id': route.frame_id,
            'gps_origin': route.gps_origin,
        },
        'camera': {'topic': route.topic, 'width': route.width, 'height': route.height},
        'survey': route.survey and _write_survey(route.survey),
        'why_no_landmarks': route.why_no_landmarks,
    }


def _read_route(data: dict[str, Any]) -> Route:
    return Route(
        source=data['source'],
        frames=data['frames']['read'],
        undecodable=data['frames']['undecodable'],
        blank=data['frames']['blank'],
        pose_source=data['poses']['source'],
        frame_id=data['poses']['frame_id'],
        gps_origin=data['poses']['gps_origin'] and tuple(data['poses']['gps_origin']),
        topic=data['camera']['topic'],
        width=data['camera']['width'],
        height=data['camera']['height'],
        survey=data['survey'] and _read_survey(data['survey']),
        why_no_landmarks=data['why_no_landmarks'],
    )


def _write_survey(survey: Survey) -> dict[str, Any]:
    lens = survey.camera.lens
    return {
        'source': survey.source,
        'focal': lens.focal,
        'centre': lens.centre,
        'distortion': lens.distortion,
        'fisheye': lens.fisheye,
        'mount': survey.camera.mount.tolist(),
        'noise': {
            'position': survey.position_noise,
            'heading': survey.heading_noise,
            'camera': survey.camera_noise,
        },
    }


def _read_survey(data: dict[str, Any]) -> Survey:
    lens = Lens(
        tuple(data['focal']), tuple(data['centre']), tuple(data['distortion']), data['fisheye']
    )
    return Survey(
        camera=Camera(lens, np.array(data['mount'], float)),
        source=data['source'],
        position_noise=data['noise']['position'],
        heading_noise=data['noise']['heading'],
        camera_noise=data['noise']['camera'],
    )


def _write_settings(settings: Settings) -> dict[str, Any]:
    return {
        'preset': settings.preset,
        'hidden': settings.hidden,
        'edges': settings.edges,
        'closed_form': settings.closed_form,
        'signed_units': settings.signed_units,
        'jittered_views': settings.jittered_views,
        'candidates': settings.candidates,
        'loose_blocks': settings.loose_blocks,
        'whitening': settings.whitening,
        'grids': settings.grids,
        'units_per_region': settings.units_per_region,
        'top_k': settings.top_k,
        'seed': settings.seed,
    }


def read_settings(data: dict[str, Any]) -> Settings:
    return Settings(
        preset=data['preset'],
        hidden=data['hidden'],
        edges=data['edges'],
        closed_form=data['closed_form'],
        signed_units=data['signed_units'],
        jittered_views=data['jittered_views'],
        candidates=data['candidates'],
        loose_blocks=data['loose_blocks'],
        whitening=data['whitening'],
        grids=tuple((rows, columns) for rows, columns in data['grids']),
        units_per_region=data['units_per_region'],
        top_k=data['top_k'],
        seed=data['seed'],
    )


def _write_calibration(calibration: Calibration) -> dict[str, float]:
    return dict(zip(_WEIGHT_NAMES, calibration, strict=True))


def _read_calibration(data: dict[str, float]) -> Calibration:
    return Calibration(*(data[name] for name in _WEIGHT_NAMES))

"""When a pose counts as verified, and what it costs a place when it is not."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from region_drosonet_ros import Localizer
from region_drosonet_ros.core import rigid
from region_drosonet_ros.core.camera import FORWARD, Camera, Lens
from region_drosonet_ros.core.view import view_of
from region_drosonet_ros.geometry.landmarks import Scene
from region_drosonet_ros.geometry.locating import locate
from region_drosonet_ros.localization.verifier import Verifier
from region_drosonet_ros.maps.map_file import load_map
from region_drosonet_ros.matching.matcher import Bearing

BARE = range(30, 45)


@dataclass(frozen=True, eq=False)
class Sighted(Scene):
    """The "image" that it searches is the list of sightings itself."""

    def find(self, other, motion, levels, stride=1):
        return other


def before_a_wall(random, near):
    """Landmarks on a wall 7 m ahead, and then `near` on a rack at the side."""
    camera = Camera(Lens.pinhole(320, 240), FORWARD)
    pixels = np.r_[
        random.uniform((70, 25), (186, 70), (50, 2)),
        random.uniform((215, 40), (235, 90), (near, 2)),
    ]
    nearness = camera.lens.rays(pixels)[:, 2] / np.r_[[7] * 50, [2.5] * near]
    return Sighted(camera, np.empty(0), np.c_[pixels, nearness, np.full(len(pixels), 0.005)])


@pytest.mark.parametrize('seed', range(4))
@pytest.mark.parametrize('mismatches', [1, 2, 4])
def test_mismatches_do_not_turn_a_turn_into_a_step_aside(seed, mismatches):
    random, aside = np.random.default_rng(seed), rigid.planar(0, 0.55, -0.55 / 7)
    scene = before_a_wall(random, mismatches)
    found = scene.landmarks[:, :2] + random.normal(0, 0.1, (50 + mismatches, 2))
    found[50:] = scene.project(aside)[50:]
    located = locate(scene, found, [aside], close=True)
    assert not (located and located.is_firm) or rigid.length(located.motion) < 0.15


@pytest.mark.parametrize('seed', range(4))
def test_a_few_true_near_landmarks_fix_the_pose_before_a_wall(seed):
    random, truth = np.random.default_rng(seed), rigid.planar(0.1, 0.2, -0.03)
    scene = before_a_wall(random, 5)
    located = locate(scene, scene.project(truth) + random.normal(0, 0.1, (55, 2)), [np.eye(4)])
    assert located.is_firm
    assert rigid.length(rigid.between(truth, located.motion)) < 0.03


def without_landmarks(route_map, indices):
    places = [
        replace(place, landmarks=place.landmarks[:0]) if index in indices else place
        for index, place in enumerate(route_map.site.places)
    ]
    return replace(route_map, site=replace(route_map.site, places=places))


def test_after_verified_steps_a_dark_view_excuses_only_bare_places_on_the_way(global_map, images):
    route_map = without_landmarks(load_map(global_map), BARE)
    verifier, matcher = Verifier(route_map), Localizer(route_map).matcher

    def judge(image, prior):
        view = view_of(image)
        before = matcher.match(view)
        tracked = verifier.track(view, None)
        after, fixes = verifier.verify(tracked, before, prior, lambda _: Bearing(0, 0))
        verifier.follow(fixes[0] if fixes else None, 1)
        return before.log_ratios - after.log_ratios

    dark, prior = images[70][::-1] // 8, np.full(len(images), 1e-4)
    prior[35] = 0.9
    assert not judge(dark, prior).any()
    for image in images[:10]:
        judge(image, prior)
    costs = judge(dark, prior)
    assert costs[35] == 0
    assert costs[[10, 39, 70]] == pytest.approx(12)


def test_a_track_that_is_never_verified_starts_later_and_is_then_as_sure(global_map, images):
    route_map = load_map(global_map)
    unlit = [255 - image // 2 for image in images[:15]]
    confidences = []
    for each in route_map, without_landmarks(route_map, range(len(images))):
        localizer = Localizer(each)
        matches = [localizer.localize(image) for image in unlit]
        assert not any(match.verified for match in matches)
        confidences.append([match.confidence for match in matches])
    surveyed, plain = confidences
    assert surveyed[0] < plain[0] - 0.05
    assert min(surveyed[-1], plain[-1]) > 0.99

import math
import subprocess
import sys

import cv2
import numpy as np
import pytest
from conftest import DUSK
from helpers import map_of, route_of

from region_drosonet_ros import Localizer, VprError
from region_drosonet_ros.matching.calibration import Calibration, features
from tools.trials import drive


@pytest.fixture
def localizer(global_map):
    return Localizer.load(global_map)


def follow(localizer, images):
    return [localizer.localize(image) for image in images]


def noisy(image, seed):
    return (image + np.random.default_rng(seed).normal(0, 3, image.shape)).clip(0, 255).astype('u1')


def along_x(count, y=0):
    return [np.array([0.5 * place, y, 0, 0, 0, 0, 1]) for place in range(count)]


@pytest.mark.parametrize(
    'metres',
    [
        np.arange(5, 9, 1 / 30),
        np.arange(0, 38, 1.7),
        np.arange(30, 10, -0.4),
        np.r_[np.arange(5, 10, 0.3), [10] * 20, np.arange(10, 5, -0.3)],
    ],
    ids=['slow', 'fast', 'reversing', 'stopping and backing up'],
)
def test_tracks_at_any_speed(metres, localizer, route):
    matches = follow(localizer, (route.image(along, DUSK) for along in metres))
    assert np.mean([match.accepted for match in matches]) > 0.95
    assert np.abs([match.place for match in matches] - 2 * metres).max() <= 2


def test_another_route_is_not_accepted(localizer, elsewhere):
    assert not any(match.accepted for match in follow(localizer, elsewhere))


def test_leaving_the_map_drops_the_match(localizer, images, elsewhere):
    matches = follow(localizer, images[:20] + elsewhere[:30])
    assert not any(match.accepted for match in matches[22:])


def test_standing_robot_recovers_when_its_view_clears(localizer, images, elsewhere):
    matches = follow(localizer, images[:10] + elsewhere[:12:4] + images[9:10])
    assert [match.accepted for match in matches[9:]] == [True, False, False, False, True]


def test_kidnap(localizer, images):
    after = follow(localizer, images[:12] + images[65:])[12:]
    assert all(match.place >= 60 or not match.accepted for match in after[2:])
    assert (after[7].place, after[7].accepted) == (72, True)


@pytest.mark.parametrize('views', [1, 2])
def test_the_same_views_again_are_no_evidence(views, localizer, elsewhere):
    for start in range(0, 70, 10):
        localizer.reset()
        scene = elsewhere[start : start + 3 * views : 3]
        matches = follow(localizer, (noisy(scene[i % views], i) for i in range(40)))
        confidence = [match.confidence for match in matches]
        assert max(confidence) <= max(confidence[:views]) + 0.05


def test_blank_frames_are_never_accepted(global_map, images):
    localizer = Localizer.load(global_map, min_confidence=0)
    black = np.zeros_like(images[0])
    finger = cv2.resize(np.array([[20, 60], [35, 90]], np.uint8), (320, 240))
    cloth = cv2.GaussianBlur(images[9], (0, 0), 30)
    glare = np.maximum(images[9], 255 * (np.arange(320) > 12).astype(np.uint8)[:, None])
    for blank in (
        black,
        black + 255,
        black + 128,
        noisy(black + 8, 0),
        noisy(finger, 0),
        glare,
        cloth,
    ):
        assert follow(localizer, images[5:10])[-1].accepted
        match = localizer.localize(blank)
        assert (match.accepted, match.confidence) == (False, 0)


@pytest.mark.parametrize('stamp', [0, 99.9, 200])
def test_stamp_that_goes_back_or_far_ahead_resets(stamp, localizer, global_map, images):
    for place in range(10):
        localizer.localize(images[place], 100 + place / 10)
    assert localizer.localize(images[60], stamp) == Localizer.load(global_map).localize(images[60])


@pytest.mark.parametrize('share', [-0.15, -0.07, 0, 0.01, 0.11])
def test_offset_has_the_sign_and_size_of_the_shift(share, folder_map, images):
    localizer = Localizer.load(folder_map)
    for place in 10, 40, 70:
        localizer.reset()
        motion = np.array([[1, 0, share * 320], [0, 1, 0]], float)
        moved = cv2.warpAffine(images[place], motion, (320, 240), borderMode=cv2.BORDER_REPLICATE)
        match = localizer.localize(moved)
        assert (match.place, match.offset) == (place, pytest.approx(share, abs=0.006))


@pytest.mark.parametrize(
    ('frame_id', 'second_y', 'pooled'),
    [('map', 0.2, True), ('map', 30, False), ('vpr_route', 0, True)],
)
def test_only_passes_of_one_spot_pool_their_confidence(frame_id, second_y, pooled, images):
    passes = [route_of(images[:40], along_x(40, y), frame_id) for y in (0, second_y)]
    matches = follow(Localizer(map_of(*passes)), (noisy(image, 0) for image in images[10:30]))
    assert [match.place % 40 for match in matches] == list(range(10, 30))
    assert [match.accepted for match in matches] == [pooled] * 20


def test_places_without_votes_make_no_candidate_stronger():
    def vote_lead(places):
        votes = np.zeros(places, np.float32)
        votes[:24] = np.arange(24, 0, -1)
        return Calibration(*features(votes, None, np.arange(24), np.arange(24), None)[0]).vote

    assert vote_lead(20_000) == pytest.approx(vote_lead(1000), rel=0.02)


def test_true_poses_lie_within_the_covariance_of_unverified_ones(localizer, dusk):
    cropped = (shot._replace(image=shot.image[8:-8]) for shot in dusk)
    answers = [answer for answer in drive(localizer, cropped) if answer.match.accepted]
    assert len(answers) > 0.9 * len(dusk)
    assert all(0.5 < answer.sigma < 1.5 and answer.metres < 3 * answer.sigma for answer in answers)
    assert all(math.radians(a.degrees) < 3 * a.match.covariance[5, 5] ** 0.5 for a in answers)


@pytest.mark.parametrize('count', [1, 2, 7])
@pytest.mark.parametrize('preset', ['robust', 'paper'])
def test_tiny_maps_work(preset, count, images):
    spread = images[::10][:count]
    matches = follow(Localizer(map_of(route_of(spread), preset=preset, grids=((2, 2),))), spread)
    assert matches[0].place == 0
    assert all(0 <= match.confidence <= 1 for match in matches)


def test_grey_and_colour_agree(global_map, dusk):
    localizer, image = Localizer.load(global_map, single_frame=True), dusk[30].image
    assert localizer.localize(image) == localizer.localize(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))


@pytest.mark.parametrize(
    'image', [None, np.zeros((9, 9)), np.zeros((0, 9), np.uint8), np.zeros((9, 9, 2), np.uint8)]
)
def test_what_is_no_image_is_refused(image, localizer):
    with pytest.raises(VprError, match=r'expected|empty'):
        localizer.localize(image)


def test_a_localizer_changes_nothing_else_in_the_process(global_map):
    program = """
import os, sys, warnings, cv2, numpy, onnx, onnxruntime
cv2.setNumThreads(3)
state = lambda: (cv2.getNumThreads(), list(warnings.filters), dict(os.environ), numpy.geterr())
before = state()
from region_drosonet_ros import Localizer
Localizer.load(sys.argv[1]).localize(numpy.zeros((9, 9), 'u1'))
assert state() == before
"""
    subprocess.run([sys.executable, '-c', program, global_map], check=True)

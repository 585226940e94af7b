"""How a frame lines up with its place: sideways, and along the route."""

from region_drosonet_ros.model.network import Observation

_CELLS_PER_WIDTH = 64
_LEAST_BLUR = 0.3
_LIKENESS_OF_ANOTHER_PASS, _ASSUMED_LIKENESS = 0.6, 0.85


def blur_at(observation: Observation, place: int, alike: int) -> float:
    """An error, in places, that no number of frames removes.

    Where places lie so close that several look the same, a camera a little to one side is steadily
    matched ahead or behind, and the more so the more its view differs from the taught one.
    """
    likeness = _ASSUMED_LIKENESS
    if observation.likeness is not None:
        likeness = float(observation.likeness[_candidate_at(observation, place)])
    return _LEAST_BLUR + alike * min(abs(1 - likeness) / (1 - _LIKENESS_OF_ANOTHER_PASS), 1)


def _candidate_at(observation: Observation, place: int) -> int:
    return int(abs(observation.candidates - place).argmin())


def offset_at(observation: Observation, place: int) -> float:
    """The peak of the place's fit over the shifts, refined by a parabola."""
    if observation.shift_fit is None:
        return 0.0
    fit = observation.shift_fit[:, _candidate_at(observation, place)]
    peak = int(fit.argmax())
    shift = float(peak - len(fit) // 2)
    if 0 < peak < len(fit) - 1:
        left, middle, right = fit[peak - 1 : peak + 2].tolist()
        shift += (left - right) / (2 * (left - 2 * middle + right))
    return shift / _CELLS_PER_WIDTH if fit[peak] > 0 else 0.0

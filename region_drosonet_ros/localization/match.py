"""The answer to one frame."""

from dataclasses import dataclass, field

from region_drosonet_ros.arrays import Array


@dataclass(frozen=True)
class Match:
    place: int
    """The best place, accepted or not."""
    confidence: float
    """The probability that the true place is within 5 places of it."""
    accepted: bool = False
    offset: float = 0.0
    """A share of the image's width; positive when the scene lies further right than in the map."""
    spread: float = 0.0
    """The deviation of the belief around `place`, in places."""
    vote: float = 0.0
    """The units' vote for `place`."""
    label: str = ''
    verified: bool = False
    """Accepted, and the place's landmarks were found again, so `pose` is measured."""
    pose: tuple[float, ...] | None = None
    """x, y, z, qx, qy, qz, qw of the robot's base. None if not accepted, or not known."""
    frame_id: str = ''
    covariance: Array | None = field(default=None, compare=False, repr=False)
    """6x6, in ROS's order."""
    landmarks: Array | None = field(default=None, compare=False, repr=False)
    """If verified: the pixel in the view of each of the place's, or NaN if it was not found."""

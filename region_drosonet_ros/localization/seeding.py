"""When a pose may reset another localizer."""

from region_drosonet_ros.localization.localizer import Match
from region_drosonet_ros.maps.site import Site


def why_not_seed(site: Site, match: Match | None, age: float, max_age: float) -> str | None:
    """None if the pose of this match, from a frame `age` seconds old, is safe to send."""
    if not site.has_pose.any():
        return 'The map has no poses.'
    if match is None or not match.accepted:
        return 'There is no accepted match now.'
    if not site.has_pose[site.index_of(match.place)]:
        return f'Place {match.place} has no pose.'
    if site.routes[site.place(match.place).route].has_odometry_poses:
        return (
            "The map's poses come from odometry, not from a global frame. "
            'Train on a bag whose /tf has the map frame.'
        )
    if not 0 <= age <= max_age:
        return f'The last pose is too old: {age:.1f} s, over max_pose_age {max_age:g}.'
    return None

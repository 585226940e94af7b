"""When a pose may reset another localizer."""

from region_drosonet_ros.core.poses import is_odometry_frame
from region_drosonet_ros.localization.match import Match
from region_drosonet_ros.maps.site import Site

_FROM_ODOMETRY = (
    "The map's poses come from odometry, not from a global frame. "
    'Train on a bag whose /tf has the map frame.'
)


def why_not_seed(site: Site, match: Match | None, age: float, max_age: float) -> str | None:
    """None if the pose of this match, from a frame `age` seconds old, is safe to send."""
    if not site.has_pose.any():
        return 'The map has no poses.'
    if match is None or not match.accepted:
        return 'There is no accepted match now.'
    if match.pose is None:
        return f'Place {match.place} has no pose.'
    if is_odometry_frame(match.frame_id):
        return _FROM_ODOMETRY
    route = site.routes[site.place(match.place).route]
    if not route.survey:
        return f'No pose can be verified on this route: {route.why_no_landmarks}.'
    if not match.verified:
        return f'Place {match.place} is accepted, but not verified: its landmarks were not found.'
    if abs(age) > max_age:
        problem = f'too old: {age:.1f} s' if age > 0 else f'{-age:.1f} s in the future'
        return (
            f'The last frame is {problem}, over max_pose_age {max_age:g}. If frames are arriving, '
            "check the camera's clock and use_sim_time."
        )
    return None

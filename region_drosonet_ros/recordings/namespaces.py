"""Which of a bag's topics and frames belong to the camera's robot."""

import itertools
import re
from collections.abc import Iterable

_OWN_FOLDERS = '', 'odometry', 'gps', 'gnss'


def of_one_robot(names: Iterable[str], camera: str) -> list[list[str]]:
    """The names nearest to the camera's, by namespace. More than one list is a real choice."""
    home, ranked = camera.strip('/').split('/')[:-1], []
    for name in names:
        space = name.strip('/').split('/')[:-1]
        shared = sum(itertools.takewhile(bool, map(str.__eq__, space, home)))
        branch, own_branch = ([*each, ''][shared] for each in (space, home))
        # robot2 is a stranger to robot1, even if it is the only one with poses.
        if not (branch and re.sub(r'\d+', '0', branch) == re.sub(r'\d+', '0', own_branch)):
            is_own = branch in _OWN_FOLDERS
            ranked.append(((shared, is_own), '' if is_own else branch, name))
    groups: dict[str, list[str]] = {}
    for rank, branch, name in ranked:
        if rank == max(ranked)[0]:
            groups.setdefault(branch, []).append(name)
    return list(groups.values())

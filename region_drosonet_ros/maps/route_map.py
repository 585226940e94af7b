"""A map in memory, whatever format it came from."""

from dataclasses import dataclass

from region_drosonet_ros.maps.route_graph import RouteGraph
from region_drosonet_ros.maps.site import Site
from region_drosonet_ros.matching.matcher import Model

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Map:
    site: Site
    graph: RouteGraph
    model: Model
    version: int = FORMAT_VERSION
    """Of the file that it was read from."""

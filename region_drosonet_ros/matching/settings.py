"""The settings of a network. The two presets are two values of one configuration."""

from dataclasses import dataclass

Grid = tuple[int, int]
"""Rows and columns."""


@dataclass(frozen=True)
class Settings:
    preset: str
    hidden: int
    edges: bool
    """Units see oriented edges through a shared projection, not pixels through their own."""
    closed_form: bool
    """Train by solving, not by Adam. Scores are then used raw, without a softmax."""
    signed_units: bool = False
    """Every second unit keeps the edges' signs."""
    jittered_views: int = 0
    candidates: int = 0
    """How many of the vote's best places get the dense check, in a small map."""
    loose_blocks: bool = False
    """The dense check's blocks may each move a little on their own."""
    whitening: float = 0.0
    """The power of its variance by which each of the dense check's components is divided."""
    grids: tuple[Grid, ...] = ((1, 1), (1, 4), (4, 1), (2, 4), (4, 2), (4, 4))
    units_per_region: int = 2
    top_k: int = 20
    seed: int = 0

    @property
    def measures_offset(self) -> bool:
        return self.candidates > 0

    @property
    def regions(self) -> int:
        return sum(rows * columns for rows, columns in self.grids)

    @property
    def units(self) -> int:
        return self.regions * self.units_per_region


PRESETS = {
    'robust': Settings(
        'robust',
        hidden=64,
        edges=True,
        closed_form=True,
        signed_units=True,
        jittered_views=7,
        candidates=24,
        loose_blocks=True,
        whitening=0.4,
    ),
    'paper': Settings('paper', hidden=192, edges=False, closed_form=False),
}

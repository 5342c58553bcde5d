"""What the segmenter says about one frame."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from thermask.frame import Frame

Kind = Literal["short", "cold"]
Severity = Literal["low", "medium", "high"]
Obstacle = Literal["cut off", "hidden", "unclear"]


@dataclass(frozen=True)
class Fault:
    """One shorted or cold electrode.

    Attributes:
        cell: The `number` of its cell in this frame.
        electrode: Counted from 1 at the left, or at the top if cells stand upright. Where that
            end is out of view (see `Cell.ends_in_view`), from the first electrode in view.
        x, y: Its centre in the frame's pixels.
        rise: Its peak over the neighbouring electrodes; negative when cold.
        rise_unit: "K" for calibrated frames. Otherwise "relative": 1 is the difference between the
            electrolyte and the cloth.
    """

    kind: Kind
    cell: int
    electrode: int
    x: float
    y: float
    severity: Severity
    rise: float
    rise_unit: Literal["K", "relative"]


@dataclass(frozen=True)
class RegionStatistics:
    """The values of one region of a cell, in the frame's own unit."""

    mean: float
    deviation: float
    lowest: float
    highest: float


@dataclass(frozen=True, eq=False)
class Cell:
    """One cell of a frame. Differences are in the faults' `rise_unit`.

    Attributes:
        number: From 1 at the top, or at the left if cells stand upright.
        x, y: The centre of what is in view.
        outline: Four (x, y) corners of its cloth, starting at the end where counting starts.
        electrodes: How many are in view.
        obstacle, reason: Why all or part of it could not be judged, or None.
        judged: For each electrode, whether it could be judged.
        full_width: Whether it is in view from one busbar to the other.
        ends_in_view: Whether its first and its last electrode are.
        regions: By name: "cloth", "busbar" and "electrolyte", where in view.
        busbar_unevenness: The standard deviation of the contacts along the less even busbar.
        end_difference: The electrolyte at the first end less that at the last.
        fingerprint: The cloth's own pattern, by which an overlapping frame finds the same cell.
    """

    number: int
    x: float
    y: float
    outline: tuple[tuple[float, float], ...]
    electrodes: int
    faults: tuple[Fault, ...]
    obstacle: Obstacle | None
    reason: str | None
    judged: np.ndarray = field(repr=False)
    full_width: bool
    ends_in_view: tuple[bool, bool]
    regions: dict[str, RegionStatistics]
    busbar_unevenness: float | None
    end_difference: float | None
    fingerprint: np.ndarray = field(repr=False)

    @property
    def status(self) -> str:
        """ "faulty", else the obstacle, else "healthy": only a cell judged in full is that."""
        return "faulty" if self.faults else self.obstacle or "healthy"


@dataclass(frozen=True, eq=False)
class CellResult:
    """One frame's regions, cells and faults.

    Attributes:
        labels: uint8, the frame's size, indexing `class_names`. For the bundled models: 0
            background, 1 cloth, 2 busbar, 3 electrolyte.
        cells: Empty if the picture holds none.
        upright: Whether the cells run from top to bottom.
    """

    frame: Frame
    labels: np.ndarray
    class_names: tuple[str, ...]
    cells: list[Cell]
    upright: bool = False

    @property
    def faults(self) -> list[Fault]:
        return [fault for cell in self.cells for fault in cell.faults]

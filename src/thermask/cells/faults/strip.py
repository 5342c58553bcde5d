"""A cell laid flat, and each of its electrodes against those around it."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from thermask.cells.layout.grid import CellGrid
from thermask.cells.picture import median, value_range

STEPS = 3  # samples to an electrode
MARGIN = 3  # electrodes' worth of samples past each end
# Lanes run along the cell, at these shares of its width: closely over the busbars, and far enough
# to tell a neighbour's fault from its own.
OUTER = np.array([-0.38, -0.3, -0.24, -0.19, -0.145, -0.105, -0.065, -0.025, 0.02])
REACH = -OUTER[0]
_BODY_LANES, _AVERAGED = 10, 3
_ACROSS = np.r_[OUTER, np.linspace(0.065, 0.935, _BODY_LANES * _AVERAGED), 1 - OUTER[::-1]]
BODY = slice(len(OUTER), -len(OUTER))
CONTACTS = slice(5, len(OUTER)), slice(-len(OUTER), -5)
_LUG_LANES = np.array([np.arange(2 * len(OUTER) + _BODY_LANES)[side] for side in CONTACTS])
_CENTRED = (np.eye(STEPS) - 1 / STEPS).astype(np.float32)  # takes an electrode's mean away
INSIDE = slice(MARGIN * STEPS, -MARGIN * STEPS)
_BASELINE_ELECTRODES, _BASELINE_STEP = 21, 4  # wide enough to outnumber a cluster of shorts
_BLANK_SHARE = 0.1
_STEADY_LUGS = 0.17
_USUAL_CONTRAST_K = 40.0  # a frame's whole range, by which one with no degrees is graded
PLANES = 8
# What the judge says of every sample.
HOT, COLD, CONTACT_ONLY, HIDDEN, OFF, EMPTY = range(6)


def lay_flat(picture: np.ndarray, grid: CellGrid) -> np.ndarray:
    """(lanes, samples) of the picture over a cell, with NaN outside the frame."""
    along = (np.arange((grid.electrodes + 2 * MARGIN) * STEPS) + 0.5) / STEPS - MARGIN
    values = grid.sample(picture, along / grid.electrodes, _ACROSS)
    body = values[BODY].reshape(_BODY_LANES, _AVERAGED, -1).mean(axis=1)
    return np.concatenate([values[: BODY.start], body, values[BODY.stop :]])


@dataclass(frozen=True)
class FrameLevels:
    """The frame's own yardsticks: the level of a working cell's body, and its whole contrast."""

    body: float
    contrast: float
    calibrated: bool

    @property
    def kelvin(self) -> float:
        """About 1 K, in the frame's unit."""
        return 1 if self.calibrated else self.contrast / _USUAL_CONTRAST_K

    @classmethod
    def of(cls, picture: np.ndarray, strips: list[np.ndarray], calibrated: bool) -> "FrameLevels":
        bodies = sorted(float(median(strip[BODY, INSIDE].ravel())) for strip in strips)
        low, high = value_range(picture, 0.02)
        return cls(bodies[3 * len(bodies) // 4], max(high - low, 1e-9), calibrated)


def excess(strip: np.ndarray, left_out: np.ndarray | None = None) -> np.ndarray:
    """Each sample less the median of the same spot on the electrodes around it. NaN stays.

    Like the functions below, it takes one strip or a stack of them. `left_out` numbers the
    electrodes that the median passes over.
    """
    spots = strip.reshape(*strip.shape[:-1], -1, STEPS).swapaxes(-1, -2)
    windows, shares = _baseline_plan(spots.shape[-1])
    around = spots.take(windows, axis=-1)
    if left_out is not None:
        passed = np.isin(windows, left_out + MARGIN)
        around[..., passed & ~passed.all(axis=1, keepdims=True)] = np.nan
    baseline = median(around) @ shares
    return (spots - baseline).swapaxes(-1, -2).reshape(strip.shape)


@cache
def _baseline_plan(slots: int) -> tuple[np.ndarray, np.ndarray]:
    """The electrodes of each window, and that window's share in each electrode's baseline."""
    size = min(_BASELINE_ELECTRODES, slots - 2 * MARGIN)
    windows = sliding_window_view(np.arange(MARGIN, slots - MARGIN), size)[::_BASELINE_STEP]
    # Between the windows' middles the baseline is interpolated, and towards the ends it is held.
    at = ((np.arange(slots) - MARGIN - size // 2) / _BASELINE_STEP).clip(0, len(windows) - 1)
    shares = np.maximum(1 - np.abs(at - np.arange(len(windows))[:, None]), 0)
    return windows.copy(), shares.astype(np.float32)


def by_electrode(samples: np.ndarray) -> np.ndarray:
    """The mean over each electrode, from samples that include the margins."""
    inside = samples[..., INSIDE]
    return (inside[..., ::STEPS] + inside[..., 1::STEPS] + inside[..., 2::STEPS]) / STEPS


def lugs(strip: np.ndarray) -> np.ndarray:
    """(..., 2, lanes, samples): the lanes over each busbar."""
    return strip.take(_LUG_LANES, axis=-2)


def lug_clarity(strip: np.ndarray) -> np.ndarray:
    """For each electrode, how strongly the lugs around it show: 1 as usual, and 0 under a cover.

    It is the lesser of its two sides', leaving out a side whose lugs are too faint to tell.
    """
    seen = lugs(strip)[..., INSIDE]
    shapes = (seen.reshape(-1, STEPS) @ _CENTRED).reshape(*seen.shape[:-1], -1, STEPS)
    usual = (median(shapes.swapaxes(-1, -2)) @ _CENTRED)[..., None]
    shares = (shapes @ usual).sum(axis=(-3, -1))
    shares /= np.square(usual).sum(axis=(-3, -2)) + 1e-12
    steady = median(np.abs(shares - 1))[..., None] < _STEADY_LUGS
    clarity = np.where(steady, -_with_a_neighbour(-shares), 1)
    return np.fmin.reduce(clarity, axis=-2, initial=1)


def busbar_levels(strip: np.ndarray) -> np.ndarray:
    """(..., 2, electrodes): how warm each busbar is at each electrode."""
    return by_electrode(lugs(strip)[..., 1:-1, :].max(axis=-2))


def busbar_drops(levels: np.ndarray) -> np.ndarray:
    """For each electrode, by how much the lower of its `busbar_levels` falls short of the usual."""
    return np.fmax.reduce(_with_a_neighbour(median(levels)[..., None] - levels), axis=-2)


def is_blank(strip: np.ndarray) -> np.ndarray:
    """The electrodes whose bodies lack even the noise of the rest: clipped, or with no readings."""
    body = strip[..., BODY, :]
    grain = by_electrode(np.abs(body[..., 2:-1, :] - body[..., 1:-2, :]).sum(axis=-2))
    return _with_a_neighbour(-grain) > -_BLANK_SHARE * median(grain)[..., None]


def _with_a_neighbour(values: np.ndarray) -> np.ndarray:
    """What each electrode and one beside it both reach, since one alone may only be cold."""
    beside = np.concatenate([values[..., 1:2], values, values[..., -2:-1]], axis=-1)
    return np.minimum(values, np.maximum(beside[..., 2:], beside[..., :-2]))


def planes(strip: np.ndarray, over: np.ndarray, levels: FrameLevels) -> np.ndarray:
    """(..., PLANES, lanes, samples): what the judge reads of a strip and its `excess`."""
    scatter = median(np.abs(over[..., INSIDE]))[..., None] + np.float32(0.001 * levels.contrast)
    found = np.zeros((PLANES, *strip.shape), np.float32)
    found[0] = (strip - levels.body) * (5 / levels.contrast)
    found[1] = over / (4 * scatter)
    found[2] = over / (4 * scatter[..., BODY, :].mean(axis=-2, keepdims=True))
    found[3] = over * (15 / levels.contrast)
    if levels.calibrated:
        found[4], found[5] = over / 2, levels.contrast / 30
    found[6], found[7, ..., INSIDE] = 1, 1
    if (unknown := np.isnan(strip)).any():
        np.copyto(found, 0, where=unknown)
    return np.arcsinh(found, out=found).swapaxes(0, -3)

"""What the judge network and plain measurements say of each electrode, before any verdict."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from thermask.cells.faults import strip as flat
from thermask.cells.faults.strip import BODY, CONTACTS, INSIDE, STEPS, FrameLevels
from thermask.cells.layout.grid import CellGrid
from thermask.cells.picture import median
from thermask.io.onnx_runtime import Runtime

_LEAST_BODY_IN_VIEW = 0.45
_CROWD, _LIKELY = 7, 0.4  # so many electrodes, each with so much belief that it is hot
_PLAIN_RISE_K = 6.0


@dataclass(frozen=True, eq=False)
class Reading:
    """One cell, laid flat.

    Attributes:
        over: The strip's `excess`.
        answers, in_view: For each sample, the network's probabilities and whether the body shows.
        hidden, outside: For each electrode, the belief that it is covered, and whether a part of
            it is out of the frame.
        rises: How far each electrode's body stands out.
        clarity, blank, drops: Its `lug_clarity`, `is_blank` and `busbar_drops`.
        body, busbar: The levels of the cell's body, and of its cooler busbar's lugs.
        unevenness: The deviation of the contacts along the less even busbar; NaN if neither shows.
    """

    grid: CellGrid
    strip: np.ndarray
    over: np.ndarray
    answers: np.ndarray
    in_view: np.ndarray
    hidden: np.ndarray
    outside: np.ndarray
    rises: np.ndarray
    clarity: np.ndarray
    blank: np.ndarray
    drops: np.ndarray
    body: float
    busbar: float
    unevenness: float


def read_cells(
    grids: list[CellGrid], strips: list[np.ndarray], levels: FrameLevels, network: Runtime
) -> list[Reading]:
    """Cells with equally many electrodes, which most have, are read in one go."""
    alike, readings = defaultdict(list), {}
    for index, grid in enumerate(grids):
        alike[grid.electrodes].append(index)
    for indices in alike.values():
        stack = np.array([strips[index] for index in indices])
        columns = _read(stack, flat.excess(stack), levels, network)
        for index, *fields in zip(indices, *columns, strict=True):
            readings[index] = Reading(grids[index], strips[index], *fields)
    return [_uncrowded(readings[index], levels, network) for index in range(len(grids))]


def _uncrowded(cell: Reading, levels: FrameLevels, network: Runtime) -> Reading:
    """Read a cell with many shorts again without them in its baseline, which they would lift."""
    likely = STEPS * flat.by_electrode(cell.answers[flat.HOT]) > _LIKELY
    # Where they are most of a stretch, only the whole cell's level shows them.
    rises = flat.by_electrode(cell.strip[BODY].mean(axis=0)) - cell.body
    hot = np.flatnonzero(likely | (rises > _PLAIN_RISE_K * levels.kelvin))
    if len(hot) < _CROWD:
        return cell
    stack = cell.strip[None]
    columns = _read(stack, flat.excess(stack, hot), levels, network)
    return Reading(cell.grid, cell.strip, *(column[0] for column in columns))


def _read(
    strips: np.ndarray, over: np.ndarray, levels: FrameLevels, network: Runtime
) -> tuple[np.ndarray, ...]:
    """A `Reading`'s fields from `over` on, for a stack of strips."""
    known, busbars = strips == strips, flat.busbar_levels(strips)
    logits = network(planes=np.ascontiguousarray(flat.planes(strips, over, levels)))[0]
    answers = 1 / (1 + np.exp(-logits.clip(-20, 20)))
    in_view = known[:, BODY].mean(axis=1) >= _LEAST_BODY_IN_VIEW
    answers[:, : flat.COLD + 1] *= in_view[:, None]
    whole = known[:, CONTACTS[0].stop - 2 : CONTACTS[1].start + 2, INSIDE].all(axis=1)
    return (
        over,
        answers,
        in_view,
        flat.by_electrode(answers[:, flat.HIDDEN]),
        ~whole.reshape(len(strips), -1, STEPS).any(axis=2),
        flat.by_electrode(median(over[:, BODY].swapaxes(1, 2))),
        flat.lug_clarity(strips),
        flat.is_blank(strips),
        flat.busbar_drops(busbars),
        median(strips[:, BODY, INSIDE].reshape(len(strips), -1)),
        np.fmin.reduce(median(busbars), axis=1),
        _unevenness(strips),
    )


def _unevenness(strips: np.ndarray) -> np.ndarray:
    contacts = flat.by_electrode(flat.lugs(strips)[:, :, 1:-1].mean(axis=2))[..., 1:-1]
    known = contacts == contacts
    count = np.where(known.any(axis=2), known.sum(axis=2), np.nan)
    apart = contacts - (contacts.sum(axis=2, where=known) / count)[..., None]
    return np.sqrt(np.fmax.reduce(np.square(apart).sum(axis=2, where=known) / count, axis=1))

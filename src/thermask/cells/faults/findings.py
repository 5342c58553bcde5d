"""From the judge network's answers and a strip's measured heat to a cell's faulty electrodes."""

from dataclasses import dataclass, replace
from itertools import combinations, groupby

import cv2
import numpy as np

from thermask.cells.faults import strip as flat
from thermask.cells.faults.strip import BODY, CONTACTS, INSIDE, MARGIN, STEPS
from thermask.cells.layout.grid import CellGrid
from thermask.cells.picture import median
from thermask.cells.result import Kind

# The network's belief in a fault: for it to count at all, to be listed, and to be beyond doubt.
_NOTICED, _LISTED, _SURE = 0.02, 0.5, 0.85
_WITH_RIDGE, _PLAIN_RIDGE = 0.1, 5.0  # the belief that is enough with so many times the least rise
_LISTED_COLD = 0.65  # folds and seams look much like one
# A fault is no smaller than these: in kelvin, and in times the scatter between electrodes.
_LEAST_RISE_K, _LEAST_SCATTERS = 1.5, 4.5
_LEAST_CONTACT_K, _PLAIN_CONTACT_K = 3.75, 6.0
_SPOT_SCATTERS, _SPOT_SHARPNESS = 6.0, 4.0  # over its lane's scatter, and over the next lugs
_STREAK_LANES = 3
_BEYOND = 2  # the outermost lanes, which lie past the busbar
_APART, _BESIDE = 0.55, 1.6  # in electrodes: two peaks are one fault, or may be one's shoulders
_SAME_SPOT = 0.07  # of a cell's width
_POOL = 4  # electrodes at each end that may lie in a pool
_PLAIN_DOUBT = 0.4  # a belief that lists no fault, yet keeps its cell from being healthy
_LEVEL_K, _LUG_OVER_BODY = 1.5, 1.2  # a pool is level, and heats no lug
_LONGEST_RUN = 4  # of hot electrodes; more are missing cloth


@dataclass(frozen=True)
class Finding:
    """A faulty electrode by its index from 0. Rises are in the picture's unit.

    Attributes:
        along, across: Where it is, as shares of the cell's length and width.
        belief: The network's probability for it.
    """

    kind: Kind
    index: int
    along: float
    across: float
    body_rise: float
    contact_rise: float
    belief: float


def find_faults(
    answers: np.ndarray, strip: np.ndarray, over: np.ndarray, kelvin: float, scatter: float
) -> tuple[list[Finding], list[Finding]]:
    """A cell's faults, and those that are too doubtful to list."""
    count = over.shape[1] // STEPS - 2 * MARGIN
    least_rise = max(_LEAST_RISE_K * kelvin, _LEAST_SCATTERS * scatter)
    peaks = answers[[flat.HOT, flat.COLD]]
    # A fault's probability is shared among the samples around its electrode.
    beliefs = cv2.boxFilter(peaks, -1, (STEPS, 1), normalize=False)
    peaks = (peaks == cv2.dilate(peaks, np.ones((1, STEPS), np.uint8))) & (beliefs > _NOTICED)
    peaks[:, : INSIDE.start - STEPS] = peaks[:, INSIDE.stop + STEPS :] = False
    findings: list[Finding] = []
    doubted, profile = [], over[BODY].mean(axis=0)
    for cold, at in sorted(np.argwhere(peaks).tolist(), key=lambda peak: -beliefs[*peak]):
        around, sign, belief = slice(at - 1, at + 2), 1 - 2 * cold, float(beliefs[cold, at])
        weights = answers[flat.COLD if cold else flat.HOT, around]
        place = float(at + 0.5 + (weights[2] - weights[0]) / weights.sum()) / STEPS - MARGIN
        to_other = min((one.along * count - place for one in findings), key=abs, default=np.inf)
        free = set(range(max(int(place) - 1, 0), min(int(place) + 2, count)))
        free -= {one.index for one in findings}
        heat = sign * over[:, around]
        streak = float(cv2.blur(heat[BODY], (1, _STREAK_LANES))[1:-1].max())
        contacts = [float(heat[lanes].max()) for lanes in CONTACTS]
        large = streak >= least_rise or max(contacts) >= _LEAST_CONTACT_K * kelvin
        if abs(to_other) < _APART or not free or not large:
            continue
        kind: Kind = "cold" if cold else "short"
        if not cold and answers[flat.CONTACT_ONLY, at] > 0.5 and streak < max(contacts) / 2:
            kind = "contact"
        if kind == "short" and belief < _SURE and _is_plateau(strip, at):
            continue
        if kind == "contact" and _runs_on(over, at, max(contacts)):
            belief, needed = min(belief, _PLAIN_DOUBT), _LISTED
        elif abs(to_other) < _BESIDE:
            nearer = profile[at + int(np.sign(to_other))]
            if belief < _SURE and kind != "contact" and sign * profile[at] < 0.9 * sign * nearer:
                continue  # on the flank of a wide streak
            needed = _LISTED
        elif (
            kind == "short"
            and max(contacts) < _LUG_OVER_BODY * streak
            and _is_pool(strip, at, kelvin)
        ):
            belief, needed = min(belief, _PLAIN_DOUBT), _LISTED
        elif kind == "contact" and _is_plain_spot(strip, over, at, kelvin):
            needed = _NOTICED  # the network doubts whose it is, which `one_owner` settles
        elif kind == "contact" and max(contacts) < _PLAIN_CONTACT_K * kelvin:
            needed = _SURE
        elif kind == "short" and _is_plain_ridge(strip, at, least_rise):
            needed = _WITH_RIDGE
        elif kind == "short" and streak < _LEAST_SCATTERS * _mottle(over):
            needed = _SURE  # a blotch of the cloth may be as warm
        else:
            needed = _LISTED_COLD if cold else _LISTED
        index = min(free, key=lambda index: abs(index + 0.5 - place))
        across, contact = (
            _own_contact(heat, contacts, kelvin) if kind == "contact" else (0.5, max(contacts))
        )
        rises = sign * streak, sign * contact
        found = Finding(kind, index, place / count, across, *rises, belief)
        if belief < needed:
            glaring = (
                kind == "short" and streak > _PLAIN_RIDGE * least_rise and belief > _WITH_RIDGE
            )
            doubt = max(belief * min(_LISTED / needed, 1), _PLAIN_DOUBT * glaring)
            doubted.append(replace(found, belief=doubt))
        else:
            findings.append(found)
    return findings, doubted


def hot_runs(strip: np.ndarray, over: np.ndarray, standing_out: np.ndarray) -> list[Finding]:
    """Shorts side by side that run together: a few electrodes, hot from busbar to busbar."""
    lanes = strip[BODY, INSIDE].reshape(-1, len(standing_out), STEPS).mean(axis=2)
    lanes = lanes - median(lanes)[:, None]
    contacts = over[np.r_[CONTACTS], INSIDE].max(axis=0).reshape(-1, STEPS).max(axis=1)
    findings = []
    for hot, group in groupby(range(len(standing_out)), standing_out.__getitem__):
        run = list(group)
        if (
            hot
            and 1 < len(run) <= _LONGEST_RUN
            and _POOL <= run[0] < len(standing_out) - _POOL - len(run)
        ):
            if lanes[:, [run[0] - 1, run[-1] + 1]].mean(axis=0).max() > 0.4 * lanes[:, run].mean():
                continue  # the edge of something wider
            findings += [
                Finding(
                    "short",
                    at,
                    (at + 0.5) / len(standing_out),
                    0.5,
                    float(lanes[:, at].max()),
                    float(contacts[at]),
                    0,
                )
                for at in run
                if lanes[:, at].min() > 0.6 * lanes[:, run].max()
            ]
    return findings


def one_owner(
    grids: list[CellGrid], claims: list[list[Finding]], findings: list[list[Finding]]
) -> list[list[Finding]]:
    """Each cell's `claims`, less the hot spots on a shared busbar that are another's `findings`.

    A spot belongs to the cell of its short, or to the nearer one.
    """
    lost = set()
    for first, second in combinations(range(len(grids)), 2):
        for own, other in ((first, second), (second, first)):
            for contact in (one for one in claims[own] if one.kind == "contact"):
                spot, grid = np.array(grids[own].point(contact.along, contact.across)), grids[other]
                for rival in (one for one in findings[other] if one.kind != "cold"):
                    start, end = grid.points(np.array([rival.along]), np.arange(2))[:, 0]
                    across = (spot - start) @ (end - start) / np.square(end - start).sum()
                    aside = np.hypot(*(start + across * (end - start) - spot)) / grid.pitch
                    if aside > _BESIDE or abs(across - 0.5) > 0.5 + flat.REACH:
                        continue
                    further = abs(contact.across - 0.5) - abs(rival.across - 0.5)
                    same = abs(across - rival.across) < _SAME_SPOT and further > 0
                    if contact.belief < _SURE if rival.kind == "short" else same:
                        lost.add((own, contact))
    return [[one for one in found if (cell, one) not in lost] for cell, found in enumerate(claims)]


def _is_plateau(strip: np.ndarray, at: int) -> bool:
    """Whether the cell is as hot for some way to one side: missing cloth, a patch or a pool."""
    body = strip[BODY].mean(axis=0)
    body = cv2.blur((body - median(body[INSIDE]))[None], (STEPS, 1))[0]
    reach = _LONGEST_RUN * STEPS
    sides = body[max(at - reach, INSIDE.start) : at + 1], body[at : INSIDE.stop][: reach + 1]
    return any(len(side) > 2 * STEPS and side.min() > 0.55 * body[at] > 0 for side in sides)


def _is_pool(strip: np.ndarray, at: int, kelvin: float) -> bool:
    """Whether an end's heat runs on past the cell, level and unbroken, as a pool's does."""
    if 2 * at >= strip.shape[1]:
        strip, at = strip[:, ::-1], strip.shape[1] - 1 - at
    if at >= INSIDE.start + STEPS:
        return False
    beyond = strip[BODY, INSIDE.start - STEPS - 1 : at + 1].mean(axis=0)
    return bool(np.ptp(beyond) < _LEVEL_K * kelvin)


def _runs_on(over: np.ndarray, at: int, rise: float) -> bool:
    """Whether a hot spot on a busbar is part of something long that crosses it, such as a hose."""
    _, parts, boxes, _ = cv2.connectedComponentsWithStats((over > rise / 3).view(np.uint8))
    lanes = np.r_[CONTACTS]
    lane, step = np.unravel_index(over[lanes, at - 1 : at + 2].argmax(), (len(lanes), STEPS))
    part = parts[lanes[lane], at - 1 + step]
    is_long = boxes[part, cv2.CC_STAT_WIDTH] > _LONGEST_RUN * STEPS
    across = (parts[BODY] == part).sum(axis=0)  # shorts side by side fill the body's width
    return bool(
        part and is_long and across.any() and np.median(across[across > 0]) <= _STREAK_LANES
    )


def _is_plain_ridge(strip: np.ndarray, at: int, least_rise: float) -> bool:
    """Whether a streak stands far above the cell on both sides, over a good part of its width."""
    reach = 2 * STEPS
    if not INSIDE.start + reach <= at < strip.shape[1] + INSIDE.stop - reach:
        return False
    body = strip[BODY] - median(strip[BODY, INSIDE])[:, None]
    beside = np.abs(body[:, [at - reach, at + reach]]).max(axis=1)
    return bool(
        (body[:, at] > np.maximum(_PLAIN_RIDGE * least_rise, 4 * beside)).sum() >= _STREAK_LANES
    )


def _is_plain_spot(strip: np.ndarray, over: np.ndarray, at: int, kelvin: float) -> bool:
    """Whether one lug alone is far hotter than the rest, unlike a glint or a hem that is lifted."""
    if not INSIDE.start + STEPS <= at < over.shape[1] + INSIDE.stop - STEPS:
        return False
    lanes = np.concatenate([over[side] for side in CONTACTS])
    hottest = int(lanes[:, at - 1 : at + 2].max(axis=1).argmax())
    lane, side = lanes[hottest], strip[CONTACTS[2 * hottest // len(lanes)]]
    lugs = median(side[:, INSIDE].max(axis=0).reshape(-1, STEPS).max(axis=1))
    if not side[:, at - 1 : at + 2].max() - lugs > _LEAST_CONTACT_K * kelvin:
        return False
    peak = lane[at - 1 : at + 2].max()
    beyond = over[:_BEYOND] if 2 * hottest < len(lanes) else over[-_BEYOND:]
    if beyond[:, at].max() > max(_LEAST_CONTACT_K * kelvin, peak / 4):
        return False  # it is the end of the next cell's short, whether that cell was found or not
    beside = np.abs(lane[at + np.array([-STEPS - 1, -STEPS, STEPS, STEPS + 1])]).mean()
    scatter = 1.48 * median(np.abs(lane[INSIDE]))
    return bool(
        peak > max(_PLAIN_CONTACT_K * kelvin, _SPOT_SCATTERS * scatter, _SPOT_SHARPNESS * beside)
    )


def _mottle(over: np.ndarray) -> float:
    """The standard deviation of single spots on a cell's body."""
    return 1.48 * float(median(np.abs(over[BODY, INSIDE]).ravel()))


def _own_contact(heat: np.ndarray, contacts: list[float], kelvin: float) -> tuple[float, float]:
    """A hot contact's place and rise. Of one on each busbar, the further is the next cell's."""
    least = min(_PLAIN_CONTACT_K * kelvin, max(contacts))
    spots = [
        (_contact_place(heat, side), rise) for side, rise in enumerate(contacts) if rise >= least
    ]
    return min(spots, key=lambda spot: abs(spot[0] - 0.5))


def _contact_place(heat: np.ndarray, side: int) -> float:
    """The share of the cell's width at which the heat over one of its busbars is centred."""
    lanes = heat[:: -1 if side else 1][: BODY.start].max(axis=1)
    weights = np.maximum(lanes - lanes[CONTACTS[0]].max() / 4, 0)[2:] + 1e-9
    outside = float(weights @ flat.OUTER[2:] / weights.sum())
    return 1 - outside if side else outside

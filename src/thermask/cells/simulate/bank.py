"""A simulated bank of cells in plan view, with its true regions and faults.

Cells run along x and are stacked along y. Lengths are in electrode pitches.
"""

from dataclasses import dataclass, field

import numpy as np

from thermask.cells.classes import BACKGROUND, BUSBAR, CLOTH, ELECTROLYTE
from thermask.cells.simulate.faults import PlantedFault, draw_faults, fault_heat
from thermask.cells.simulate.floor import floor_at, paint_floor, smooth_noise
from thermask.cells.simulate.plant import Bars, Plant, log_uniform

SAMPLES = np.array([8, 4])  # of the canvas to a pitch, along x and y
_MARGIN = 3.0


@dataclass(frozen=True)
class PlanCell:
    """A cell whose first electrode starts at `left`, and whose first busbar ends at `top`.

    `state` is "live", "off" or "empty".
    """

    left: float
    top: float
    state: str
    contact_on_top: bool
    faults: list[PlantedFault] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Bank:
    """The painted canvas, and a tile of the floor around it.

    Attributes:
        fields: 1 over each cell between its busbars and its pools, and 2 in the middle of that.
    """

    plant: Plant
    cells: list[PlanCell]
    celsius: np.ndarray
    labels: np.ndarray
    fields: np.ndarray
    floor: np.ndarray


def lay_out(
    plant: Plant,
    count: int,
    rng: np.random.Generator,
    *,
    faulty_share: float,
    nuisances: bool,
    dead_shares: tuple[float, float] = (0, 0),
) -> list[PlanCell]:
    """So many cells in each row, of which `dead_shares` are off and empty.

    With `nuisances` a walkway may part them, and their faults are of every kind.
    """
    cells, on_top = list[PlanCell](), bool(rng.integers(2))
    walkway = rng.integers(1, count + 1) if nuisances and rng.random() < 0.1 else count
    detour = plant.busbar + plant.width * rng.choice([rng.uniform(0.2, 0.6), rng.uniform(1.5, 2)])
    for row in range(plant.rows):
        left = _MARGIN + plant.wall - plant.ends[0] + row * plant.row_length
        for index in range(count):
            top = _MARGIN + plant.busbar + index * plant.spacing + detour * (index >= walkway)
            state = rng.choice(["live", "off", "empty"], p=[1 - sum(dead_shares), *dead_shares])
            is_dead = index and cells[-1].state != "live"
            if is_dead and plant.by_sections and rng.random() < plant.by_sections:
                state = cells[-1].state
            faulty = state == "live" and rng.random() < faulty_share
            faults = draw_faults(plant, rng, plain=not nuisances) if faulty else []
            cells.append(PlanCell(left, top, str(state), on_top != row % 2, faults))
    return cells


def paint_bank(
    plant: Plant, cells: list[PlanCell], rng: np.random.Generator, *, nuisances: bool = True
) -> Bank:
    """Paint the cells. The faults come last, so the same seed gives the same plant without them."""
    floor = paint_floor(rng, plant.ambient_c, rng.poisson(rng.uniform(0, 9)) if nuisances else 0)
    painter = _Painter(plant, cells, rng, nuisances, floor)
    for step in (painter.tank, painter.busbars, painter.lugs, painter.contents, painter.faults):
        for cell in cells:
            step(cell)
    return Bank(plant, cells, painter.celsius, painter.labels, painter.fields, floor)


class _Painter:
    def __init__(
        self,
        plant: Plant,
        cells: list[PlanCell],
        rng: np.random.Generator,
        nuisances: bool,
        floor: np.ndarray,
    ) -> None:
        self.plant, self.rng, self.nuisances = plant, rng, nuisances
        right = max(cell.left for cell in cells) + plant.ends[1] + plant.wall + _MARGIN
        bottom = max(cell.top for cell in cells) + plant.width + plant.busbar + _MARGIN
        shape = round(bottom * SAMPLES[1]), round(right * SAMPLES[0])
        if nuisances and rng.random() < 0.6:  # no kerb: the floor runs up to the cells
            x, y = (np.arange(side) / n for side, n in zip(shape[::-1], SAMPLES, strict=True))
            self.celsius = floor_at(floor, *np.meshgrid(x.astype("f4"), y.astype("f4")))
        else:
            self.celsius = self.noise(shape, 12, 12) * rng.uniform(0.2, 1.5)
            self.celsius += float(np.median(floor[::8, ::8]))
        if nuisances and rng.random() < 0.3:  # a feed pipe along the row
            at = rng.choice([rng.integers(16), shape[1] - rng.integers(8, 20)])
            self.celsius[:, at : at + rng.integers(3, 9)] += rng.uniform(5, 25)
        self.labels, self.fields = np.full(shape, BACKGROUND, np.uint8), np.zeros(shape, np.uint8)
        self.inner_wall = rng.choice([0, 0, rng.uniform(0.1, 0.8)])
        self.stagger = rng.choice([0, 0.5, rng.random()], p=[0.6, 0.25, 0.15])
        self.variety_k = rng.uniform(0.3, 2.2)
        self.foam_k = rng.uniform(0.2, 1.5) if nuisances and rng.random() < 0.2 else 0
        # How far a busbar's ends, beyond its lugs, are warmed towards them.
        self.soaked = rng.uniform(0.2, 0.9) if nuisances and rng.random() < 0.5 else 0
        # The share of its heat that a dead cell keeps.
        self.warmth = {
            id(cell): 1.0 if cell.state == "live" else rng.uniform(0.03, 0.72) for cell in cells
        }

    def window(
        self, cell: PlanCell, xs: tuple[float, float], ys: tuple[float, float]
    ) -> tuple[tuple[slice, slice], np.ndarray, np.ndarray]:
        """A part of the canvas, with its samples' x and y from the cell's corner."""
        parts, places = [], []
        sizes = self.celsius.shape[::-1]
        for corner, span, samples, size in zip(
            (cell.left, cell.top), (xs, ys), SAMPLES.tolist(), sizes, strict=True
        ):
            first, stop = (min(max(round((corner + at) * samples), 0), size) for at in span)
            parts.append(slice(first, stop))
            places.append((np.arange(first, stop, dtype=np.float32) + 0.5) / samples - corner)
        return (parts[1], parts[0]), places[0], places[1]

    def noise(self, shape: tuple[int, ...], wide: float, tall: float) -> np.ndarray:
        return smooth_noise(self.rng, shape, (tall * SAMPLES[1], wide * SAMPLES[0]))

    def cooled(self, cell: PlanCell, celsius: np.ndarray | float) -> np.ndarray | float:
        return self.plant.ambient_c + self.warmth[id(cell)] * (celsius - self.plant.ambient_c)

    def comb(self, x: np.ndarray, width: float, offset: float = 0.0) -> np.ndarray:
        """1 on each bar: the cathodes or, half a pitch on, the anodes."""
        from_bar = np.abs((x + offset) % 1 - 0.5)
        return np.clip(0.5 + (width / 2 - from_bar) / self.plant.softness, 0, 1)

    def scatter(self, x: np.ndarray, size: float, offset: float = 0.0) -> np.ndarray:
        """A random value for each electrode."""
        values = size * self.rng.standard_normal(128, dtype=np.float32).clip(-2.6, 2.6)
        return values[np.floor(x + offset).astype(int) % 128]

    def tank(self, cell: PlanCell) -> None:
        plant = self.plant
        (start, stop), side = plant.ends, plant.busbar + plant.pair_gap / 2
        if plant.wall:
            xs = start - plant.wall, stop + plant.wall
            box, _, _ = self.window(cell, xs, (-side, plant.width + side))
            self.celsius[box] = plant.wall_c + 0.5 * self.noise(self.celsius[box].shape, 3, 3)
        inset = -side if plant.launder and cell.state == "live" else self.inner_wall
        box, x, y = self.window(cell, plant.ends, (inset, plant.width - inset))
        shape = len(y), len(x)
        bath = plant.bath_c + self.rng.uniform(-1, 1) - self.rng.uniform(-1, 4) * x / stop
        bath = bath + self.rng.uniform(0.1, 0.5) * self.noise(shape, 4, 4)
        if self.foam_k:
            bath += self.foam_k * self.noise(shape, 0.5, 0.5)
        label = ELECTROLYTE
        if cell.state == "empty" and self.rng.random() < 0.75:  # drained
            bath = plant.ambient_c + self.rng.uniform(-3, 0.3 * (plant.bath_c - plant.ambient_c))
            bath = bath + log_uniform(self.rng, 0.1, 1.5) * self.noise(shape, 6, 4)
            if plant.puddles_k:
                bath += plant.puddles_k * (self.noise(shape, 3, 2) > self.rng.uniform(0, 1))
            label = BACKGROUND
        elif cell.state == "off" and self.rng.random() < 0.8:  # else it is still circulated
            bath = self.cooled(cell, bath)
        self.celsius[box], self.labels[box] = bath, label
        (first, last), width = plant.between_pools, plant.width
        self.fields[self.window(cell, (first, last), (0, width))[0]] = 1
        self.fields[self.window(cell, (first + 1, last - 1), (0.22 * width, 0.78 * width))[0]] = 2

    def busbars(self, cell: PlanCell) -> None:
        plant = self.plant
        xs = (-plant.slack, plant.electrodes + plant.slack)
        for top in (-plant.busbar, plant.width):
            box, x, y = self.window(
                cell, xs if plant.overhang == "none" else plant.ends, (top, top + plant.busbar)
            )
            plate: np.ndarray | float = (
                plant.busbar_c + plant.lug_gain * self.rng.uniform(-1, 1) * self.variety_k
            )
            plate = plate + plant.lug_gain * self.rng.uniform(0, 1.5) * self.noise(
                (1, len(x)), 8, 1
            )
            plate = plate + plant.grain_k * self.noise((len(y), len(x)), 0.6, 0.6)
            if self.soaked:
                beyond = (x < xs[0]) | (x > xs[1])
                plate = plate + beyond * self.soaked * (plant.cathodes.lug_c - plant.busbar_c)
            if cell.state != "live" and self.rng.random() < 0.7:
                plate = self.cooled(cell, plate)
                if self.labels[box][len(y) // 2, len(x) // 2] == BUSBAR:
                    plate = (plate + self.celsius[box]) / 2
            self.celsius[box], self.labels[box] = plate, BUSBAR

    def lugs(self, cell: PlanCell) -> None:
        if cell.state == "empty":
            return
        plant = self.plant
        for on_top in (True, False):
            top = -plant.busbar if on_top else plant.width
            box, x, y = self.window(
                cell, (-plant.slack, plant.electrodes + plant.slack), (top, top + plant.busbar)
            )
            depth = (-y if on_top else y - plant.width) / plant.busbar
            contact = on_top == cell.contact_on_top
            shift = 0 if contact else self.stagger
            self._lugs(cell, box, x, depth, plant.anodes, 0.5 + shift, not contact)
            self._lugs(cell, box, x, depth, plant.cathodes, shift, contact)

    def _lugs(
        self,
        cell: PlanCell,
        box: tuple[slice, slice],
        x: np.ndarray,
        depth: np.ndarray,
        bars: Bars,
        offset: float,
        contact: bool,
    ) -> None:
        plant = self.plant
        if bars.lug_c == plant.busbar_c:
            return
        reach = bars.reach[not contact]
        # A busbar that serves one cell only carries that cell's lugs right across.
        reach = min(1.6 * reach, 1) if plant.pair_gap else reach
        cover = np.outer(
            np.clip((reach - depth) * 10 + 0.5, 0, 1), self.comb(x, bars.lug_width, offset)
        )
        celsius = bars.lug_c + self.rng.uniform(-0.5, 0.5) * self.variety_k * plant.lug_gain
        celsius = celsius + self.scatter(x, plant.lug_scatter_k * (1 if contact else 0.5), offset)
        if contact and cell.state == "live":
            celsius = celsius + bars.contact_k * np.minimum(depth / reach, 1)[:, None]
        self.celsius[box] += cover * (self.cooled(cell, celsius) - self.celsius[box])

    def contents(self, cell: PlanCell) -> None:
        if cell.state == "empty":
            return
        plant, rng = self.plant, self.rng
        start, stop = -plant.slack, plant.electrodes + plant.slack
        if plant.overhang == "toothed":
            start, stop = plant.between_pools
        hem = plant.hem if plant.covered else 0
        reach = 2 * hem
        box, x, y = self.window(cell, (start - reach, stop + reach), (-reach, plant.width + reach))
        stripped = self.nuisances and rng.random() < plant.stripped
        surface = self._cloth(x, y) if plant.covered and not stripped else self._bare(x, y)
        surface += rng.uniform(-1, 1) * self.variety_k + rng.uniform(-2, 2) * (x / stop - 0.5)
        inside = np.ones(surface.shape, bool)
        if hem:
            ends = hem * self.noise((len(y), 2), 0, 4)
            sides = hem * smooth_noise(rng, (2, len(x)), (1, 5.0 * SAMPLES[0]))
            inside = (x >= start + ends[:, :1]) & (x < stop + ends[:, 1:])
            inside &= (y[:, None] >= sides[0]) & (y[:, None] < plant.width + sides[1])
            # Where the hem falls short of a busbar, the lugs' row shows.
            short_of = ~inside & (x >= start) & (x < stop) & (self.labels[box] != BUSBAR)
            short_of &= np.abs(y - plant.width / 2)[:, None] > plant.width / 2 - reach
            lugs = plant.busbar_c + (plant.cathodes.lug_c - plant.busbar_c) * self.comb(x, 0.4)
            np.copyto(self.celsius[box], self.cooled(cell, lugs), where=short_of)
            self.labels[box][short_of] = BUSBAR
        np.copyto(self.celsius[box], self.cooled(cell, surface), where=inside)
        self.labels[box][inside] = CLOTH

    def _bare(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        plant, shape = self.plant, (len(y), len(x))
        surface = plant.bath_c + plant.grain_k * self.noise(shape, 0.5, 0.5)
        tarnish = 1 + 0.03 * plant.grain_k * self.noise(shape, 1, 4)
        for bars, offset in ((plant.anodes, 0.5), (plant.cathodes, 0.0)):
            bar = bars.bar_c - plant.ambient_c + self.scatter(x, plant.body_scatter_k, offset)
            surface += self.comb(x, bars.width, offset) * (
                plant.ambient_c + bar * tarnish - surface
            )
        return surface + self.rng.uniform(0, 1) * self.noise(shape, 10, 8)

    def _cloth(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        plant, uniform, shape = self.plant, self.rng.uniform, (len(y), len(x))
        printed = (2 * plant.ripple_k + self.scatter(x, plant.body_scatter_k)) * np.cos(
            np.pi * (x - 0.5)
        ) ** 2
        cloth = plant.cloth_c - plant.ripple_k + printed
        cloth = cloth + uniform(0.2, 1.3) * self.noise(shape, uniform(4, 20), uniform(3, 12))
        cloth += plant.grain_k * self.noise(shape, *np.exp(uniform(-1.2, (0.9, 0.4))))
        cloth += uniform(-1, 3) * (2 * y[:, None] / plant.width - 1) ** 4
        if self.nuisances:
            self._weather(cloth, x, y)
        return cloth

    def _weather(self, cloth: np.ndarray, x: np.ndarray, y: np.ndarray) -> None:
        """Folds, wet patches, holes and stretches with no cloth. Their region is still cloth."""
        rng, plant = self.rng, self.plant

        def from_somewhere() -> tuple[np.ndarray, np.ndarray]:
            return x - rng.uniform(x[0], x[-1]), y[:, None] - rng.uniform(0, plant.width)

        for _ in range(rng.poisson(0.6)):
            (dx, dy), angle = from_somewhere(), rng.uniform(0.25, np.pi - 0.25)
            cos, sin = float(np.cos(angle)), float(np.sin(angle))
            fold = ((dx * cos + dy * sin) / rng.uniform(0.25, 0.9)) ** 2
            fold += ((dy * cos - dx * sin) / log_uniform(rng, 2, 25)) ** 2
            cloth += rng.uniform(-4.5, 2) * np.exp(-np.minimum(fold, 20))
        for _ in range(rng.poisson(0.5)):
            dx, dy = from_somewhere()
            reach = np.hypot(dx / rng.uniform(1.2, 6), dy / rng.uniform(1, 4))
            reach += 0.15 * self.noise(cloth.shape, 2, 2)
            rise = rng.uniform(-6, 6) if rng.random() < 0.85 else plant.bath_c - plant.cloth_c
            cloth += rise * np.clip((1.1 - reach) * rng.uniform(1.5, 5), 0, 1)
        if rng.random() < 0.06:
            start = rng.uniform(x[0] - 3, x[-1] - 6)
            bare = (x >= start) & (x < start + rng.uniform(6, 20))
            cloth[:, bare] = self._bare(x, y)[:, bare]

    def faults(self, cell: PlanCell) -> None:
        plant = self.plant
        for fault in cell.faults:
            at, side = fault.index + 0.5, plant.busbar + 0.5
            box, x, y = self.window(cell, (at - 4, at + 4), (-side, plant.width + side))
            from_contact = y if cell.contact_on_top else plant.width - y
            self.celsius[box] += fault_heat(plant, fault, x - at, from_contact, self.rng)

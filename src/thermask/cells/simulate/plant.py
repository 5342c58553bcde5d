"""How a simulated tankhouse is built, and how warm it runs.

No real tankhouse frame is public, so every figure is drawn from a wide range. Lengths are in
electrode pitches (about 10 cm), and temperatures in Celsius.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np


@dataclass(frozen=True)
class Bars:
    """The hanger bars of one polarity, and the lugs by which they rest on the busbars.

    Attributes:
        bar_c, lug_c: As the camera sees them. Bare copper shows mostly the roof's reflection.
        reach: The share of the busbar that a lug covers, at its contact and at its idle end.
        contact_k: What the current adds at the contact.
    """

    width: float
    bar_c: float
    lug_width: float
    lug_c: float
    reach: tuple[float, float]
    contact_k: float


@dataclass(frozen=True)
class Plant:
    """One tankhouse. Its cells are all built alike.

    Attributes:
        width: Of a cell, between its busbars.
        pair_gap: The space between the two busbars of neighbouring cells; 0 if they share one.
        pools: The open electrolyte at the two ends.
        overhang: Beside the pools a busbar has ended, runs on, or still carries electrodes.
        launder: Whether the pools of all cells join in one channel.
        rows: Cells that lie end to end, `aisle` apart.
        slack: How far the electrodes' cover runs past the last cathode's half pitch.
        covered: Whether cloth lies over the electrodes.
        bath_c: The electrolyte's surface, which foam or mist balls cool.
        ripple_k, grain_k, hem: The cloth's print of the bars, its roughness, and its edge's wander.
        spread: The width of a short's streak, as a standard deviation.
        lug_gain: The share of a lug's rise that the camera sees, which is its emissivity.
        body_scatter_k, lug_scatter_k: How much sound electrodes differ.
        softness: Of the bars' edges, by conduction and by their round tops.
        point_contact: Where a lug rests on a ridge, that ridge's place across the busbar, from its
            cell's side. 0 if the lug lies flat.
        loose_cloth: The share of shorts that show over a part of the width only.
        short_k: The rise of all its shorts, where the circuit limits them alike. 0 if they vary.
        cooled_lugs: Whether the busbar carries off a short's heat, so that only its body shows.
        stripped: The share of covered cells that have their cloth off, as before a harvest.
        by_sections: The chance that the cell after one that is off or empty is so too.
        puddles_k: How far puddles stand out from the bottom of a drained cell.
    """

    electrodes: int
    width: float
    busbar: float
    pair_gap: float
    pools: tuple[float, float]
    overhang: Literal["none", "smooth", "toothed"]
    launder: bool
    wall: float
    rows: int
    aisle: float
    slack: float
    covered: bool
    ambient_c: float
    wall_c: float
    bath_c: float
    cloth_c: float
    busbar_c: float
    cathodes: Bars
    anodes: Bars
    ripple_k: float
    grain_k: float
    hem: float
    spread: float
    lug_gain: float
    body_scatter_k: float
    lug_scatter_k: float
    softness: float
    point_contact: float = 0.0
    loose_cloth: float = 0.1
    short_k: float = 0.0
    cooled_lugs: bool = False
    stripped: float = 0.03
    by_sections: float = 0.0
    puddles_k: float = 0.0

    @property
    def spacing(self) -> float:
        """From one cell's centre line to the next."""
        return self.width + (2 * self.busbar + self.pair_gap if self.pair_gap else self.busbar)

    @property
    def ends(self) -> tuple[float, float]:
        """Where the tank starts and stops. The electrodes lie between 0 and their count."""
        if self.overhang == "toothed":
            return 0, self.electrodes
        return -self.slack - self.pools[0], self.electrodes + self.slack + self.pools[1]

    @property
    def between_pools(self) -> tuple[float, float]:
        """Where the electrodes start and stop, leaving out those that hang in the pools."""
        if self.overhang == "toothed":
            return self.pools[0], self.electrodes - self.pools[1]
        return 0, self.electrodes

    @property
    def row_length(self) -> float:
        return self.ends[1] - self.ends[0] + 2 * self.wall + self.aisle


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def draw_plant(rng: np.random.Generator, *, as_in_paper: bool = False, **fixed: Any) -> Plant:
    """A random plant; keywords fix its fields.

    `as_in_paper` keeps to one row of cloth-covered cells between bright, shared busbars.
    """
    uniform = rng.uniform

    def chance(share: float) -> bool:
        return bool(rng.random() < share) and not as_in_paper

    ambient = uniform(18, 32) if as_in_paper else uniform(8, 38)
    electrolyte = uniform(max(ambient + 12, 33), 55) if chance(0.2) else uniform(55, 67)
    heat = electrolyte - ambient
    covered = fixed.get("covered", not chance(0.33))
    bath = electrolyte - heat * (uniform(0.1, 0.7) if chance(0.15 if covered else 0.55) else 0)
    cloth = ambient + heat * (uniform(0.35, 0.6) if as_in_paper else uniform(0.15, 0.78))

    def seen(celsius: float, emissivity: float) -> float:
        return ambient + emissivity * (celsius - ambient)

    polished = chance(0.25 if covered else 0.55)
    gain = uniform(0.1, 0.6) if polished else uniform(0.7, 1)
    metal = electrolyte + heat * uniform(-0.25, 0.3)
    if covered and not polished:
        metal = max(metal, ambient + (cloth - ambient + uniform(3, 12)) / gain)
    lug = seen(metal, gain)
    plate = lug - (lug - ambient + 5) * uniform(0.06, 0.5) * (-0.5 if chance(0.15) else 1)
    interleaved = rng.random() < 0.35  # lugs cross the whole busbar
    bar_emissivity = uniform(0.1, 0.95)

    def bars(lug_c: float, emissivity: float) -> Bars:
        reach = uniform(0.8, 1) if interleaved else uniform(0.35, 0.65)
        width = uniform(0.18, 0.45)
        return Bars(
            width=width,
            bar_c=seen(electrolyte - heat * uniform(-0.1, 0.45), emissivity),
            lug_width=uniform(0.35, 0.6) if interleaved else width * uniform(1, 1.3),
            lug_c=lug_c,
            reach=(reach, rng.choice([reach, uniform(0, 0.5)])),
            contact_k=gain * rng.choice([0, uniform(0, 8)]),
        )

    anode_lug = plate if rng.random() < 0.45 else plate + (lug - plate) * uniform(-0.6, 1.4)
    width = uniform(9, 15) if as_in_paper or rng.random() < 0.7 else uniform(6, 21)
    pair_gap = width * log_uniform(rng, 0.04, 0.35) if chance(0.25) else 0.0
    pools = log_uniform(rng, 2.5 if as_in_paper else 0.9, 5.5) * uniform(0.8, 1.2, 2)
    overhang = "toothed" if chance(0.18) and covered else "smooth" if chance(0.3) else "none"
    if overhang == "toothed":
        pools = np.ceil(pools)
    elif chance(0.1):
        pools[rng.integers(2, size=2)] = 0
    plant = Plant(
        electrodes=int(rng.integers(22, 85) if chance(0.2) else rng.integers(32, 61)),
        width=width,
        busbar=width * uniform(0.1, 0.33) * (0.65 if pair_gap else 1),
        pair_gap=pair_gap,
        pools=(pools[0], pools[1]),
        overhang=overhang,  # type: ignore[arg-type]
        launder=chance(0.1),
        wall=rng.choice([0, uniform(0.3, 1.8)]),
        rows=int(rng.choice([2, 2, 2, 3])) if chance(0.16) else 1,
        aisle=log_uniform(rng, 1, 18),
        slack=rng.choice([0, 0, uniform(0, 0.7)]),
        covered=covered,
        ambient_c=ambient,
        wall_c=ambient + heat * uniform(0, 0.45),
        bath_c=bath,
        cloth_c=cloth,
        busbar_c=plate,
        cathodes=bars(lug, bar_emissivity),
        anodes=bars(anode_lug, rng.choice([bar_emissivity, uniform(0.1, 0.95)])),
        ripple_k=log_uniform(rng, 0.08, 2) * (-1 if chance(0.1) else 1),
        grain_k=log_uniform(rng, 0.05, 0.8),
        hem=rng.choice([0, uniform(0.03, 0.4)]),
        spread=log_uniform(rng, 0.17, 0.75) if covered else log_uniform(rng, 0.12, 0.4),
        lug_gain=gain,
        body_scatter_k=log_uniform(rng, 0.03, 0.6 if covered else 1.0),
        lug_scatter_k=gain * log_uniform(rng, 0.2, 2.4),
        softness=log_uniform(rng, 0.08, 0.45),
    )
    return replace(plant, **fixed)

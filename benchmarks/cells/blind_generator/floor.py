"""Paint the tankhouse floor in plan: apparent Celsius and region labels, on a grid in metres."""

import numpy as np

from .camera import blotches

FIELD, BUSBAR, ELECTROLYTE = 1, 2, 3
RIM = 0.12  # thickness of a cell's end wall


def bell(distance, sigma):
    return np.exp(-0.5 * np.minimum((distance / sigma) ** 2, 60)).astype(np.float32)


def apparent(celsius, emissivity, ambient):
    """What a camera set to emissivity 1 reads from a surface that reflects the hall."""
    own, hall = (celsius + 273.15) ** 4, (ambient + 273.15) ** 4
    return (emissivity * own + (1 - emissivity) * hall) ** 0.25 - 273.15


class Floor:
    def __init__(self, s, rng, seen, step):
        self.s, self.rng, self.step = s, rng, step
        self.xs = np.arange(seen.real.min() - 0.1, seen.real.max() + 0.1, step, dtype=np.float32)
        self.ys = np.arange(seen.imag.min() - 0.1, seen.imag.max() + 0.1, step, dtype=np.float32)
        shape = len(self.ys), len(self.xs)
        self.regions = np.zeros(shape, np.uint8)
        self.celsius = s.ambient + 3 + blotches(rng, shape, 0.8 / step)
        if s.grating:  # warm basement air shows between the walkway's slats
            self.celsius += s.grating * (1 + np.sin(self.xs * 2 * np.pi / rng.uniform(0.13, 0.2)))

    def band(self, distance, width):
        """The share of each sample that a strip covers."""
        return np.clip((width / 2 - abs(distance)) / self.step + 0.5, 0, 1).astype(np.float32)

    def pipe(self, x):
        cover = self.band(self.xs - x, self.rng.uniform(0.08, 0.18))
        flanges = 4 * (self.ys[:, None] % 1.9 < 0.1)
        warmth = self.s.bath - self.rng.uniform(4, 12) + flanges
        self.celsius[:, cover > 0] += (cover * (warmth - self.celsius))[:, cover > 0]

    def cell(self, cell):
        s, rng, band = self.s, self.rng, self.band
        half, edge = s.length / 2, s.width / 2
        rows = np.flatnonzero(abs(self.ys - cell.centre.imag) < edge + s.wall)
        columns = np.flatnonzero(abs(self.xs - cell.centre.real) < half + s.pool + RIM)
        if not (rows.size and columns.size):
            return
        window = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        t, regions = self.celsius[window], self.regions[window]
        x = self.xs[columns] - cell.centre.real
        y = (self.ys[rows, None] - cell.centre.imag) * cell.side  # cathode contacts at y > 0

        def lay(cover, celsius):
            t[:] += cover * (celsius - t)

        def noise(metres):
            return blotches(rng, t.shape, max(metres / self.step, 1))

        def scatter(spread):
            return spread * np.clip(rng.normal(size=s.cathodes), -1.8, 1.8)

        def air(share):
            """A temperature part of the way from the hall's to the bath's."""
            return s.ambient + share * (bath - s.ambient)

        live = cell.state == "live"
        bath = s.bath + rng.normal(0, 0.8)
        if not live:
            bath -= rng.uniform(0.35, 0.6) * (bath - s.ambient)
        along, inside = band(x, 2 * half), band(y, s.width)
        tank = band(x, 2 * (half + s.pool)) * inside
        lay(1, air(0.3) + 0.5 * noise(0.3))
        rail = band(abs(y) - edge - s.wall / 2, s.wall + 2 * self.step) * band(x, 2 * half + 0.1)
        metal = air(0.85) + live * (s.bus_heat + rng.normal(0, 1) + s.drift * x / half)
        lay(rail, apparent(metal, s.bus_emissivity, s.ambient) + s.tarnish * noise(0.2))
        regions[(rail > 0.5) & (abs(y) > edge)] = BUSBAR
        if cell.state == "empty":  # a damp floor with puddles of slime
            lay(tank, air(0.2) + 2 * np.tanh(2 * noise(0.5)) + 3 * bell(abs(y) - edge, 0.08))
            return
        surface = bath + live * s.inlet * x / (2 * half) + 0.3 * noise(0.25)
        lay(tank, surface - s.balls * (air(1) - air(0.75) + noise(0.03)))
        regions[tank > 0.5] = ELECTROLYTE
        regions[along * inside > 0.5] = FIELD

        # Each cathode's excess heat: along its body, and at its contact.
        places = cell.cathodes.real - cell.centre.real + scatter(0.025 * s.pitch)
        offsets = x - places[:, None]
        body = np.tile(scatter(s.scatter), (len(y), 1))
        contact = live * (s.contact_heat + scatter(1.3 * s.scatter + 0.4))
        for index, kind in cell.faults.items():
            if kind == "short":  # hottest above the nodule and towards the contact
                rise = rng.uniform(*s.short_rise)
                nodule = bell(y[:, 0] - rng.uniform(-edge, edge), 0.3)
                body[:, index] = rise * (0.7 + 0.15 * y[:, 0] / edge + 0.3 * nodule)
                contact[index] += max(8, rise * rng.uniform(0.9, 1.3))
            elif kind == "cold":
                body[:, index] = -rng.uniform(3.5, 6)
                contact[index] = -1
            else:
                contact[index] = s.contact_heat + rng.uniform(13, 24)
        body = body.astype(np.float32)
        halo = body @ bell(offsets, s.spread * s.pitch)

        # Anode lugs and hanger bars reach from one wall to the other.
        between = np.vstack([offsets[0] + s.pitch / 2, offsets - s.pitch / 2])
        lugs = band(between, 0.3 * s.pitch).sum(0)
        lay(lugs * band(y + 0.3 * s.wall, s.width + s.wall), air(s.anode) + 0.4 * noise(0.15))
        bars = band(offsets, s.bar * s.pitch).sum(0)
        hanger = apparent(air(0.65) + 2 * live, s.bar_emissivity, s.ambient)
        lay(bars * band(y - 0.3 * s.wall, s.width + s.wall), hanger + s.tarnish * noise(0.2) / 2)
        t += band(y, s.width + s.wall) * (0.5 * halo + 0.7 * body @ band(offsets, s.bar * s.pitch))

        if rng.random() < s.covered:
            ribs = bell(offsets, 0.22 * s.pitch).sum(0) * (1 + 0.25 * noise(0.4))
            cloth = air(s.cloth + rng.normal(0, 0.025)) + s.ribs * ribs * (1 if live else 0.5)
            cloth = cloth + halo + 0.6 * noise(0.6) + 0.15 * noise(0.04)
            for _ in range(s.wrinkles):  # a fold traps air; it lies askew to the bars
                slope, fold = rng.uniform(-1.2, 1.2), rng.uniform(-half, half)
                crease = bell(y - slope * (x - fold) - 0.05 * np.sin(5 * x), 0.03)
                cloth -= rng.uniform(1.5, 4) * crease * bell(x - fold, 0.5)
            if s.wet:  # soaked cloth clings and conducts, or cools as it dries
                cloth += s.wet * np.clip(2 * noise(0.55) - 1.6, 0, 1)
            hem = band(y + s.hem * noise(0.5), s.width)
            bared = rng.uniform(0, s.rolled) * 2 * half
            lay(hem * band(x - bared / 2, 2 * half - bared), cloth)

        # Contacts are crusted, so they radiate well, and lie on their own cell's side of a wall.
        spots = bell(offsets, 0.3 * s.pitch)
        seat = edge + min(0.4 * s.wall, 0.07)
        spot = bell(y - seat, 0.045)
        t += spot * (contact @ spots)
        t += 0.3 * bell(y - edge + 0.03, 0.05) * (contact @ spots)
        anodes = live * (s.contact_heat + np.r_[0, scatter(s.scatter)])
        t += bell(y + seat, 0.045) * (anodes @ bell(between, 0.3 * s.pitch))

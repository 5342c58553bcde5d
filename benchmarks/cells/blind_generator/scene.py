"""Lay out the cells, aim the camera, seed faults where they can be seen, and record the truth."""

from types import SimpleNamespace

import cv2
import numpy as np

from .camera import Camera, blotches, read_out
from .floor import RIM, Floor

KINDS_OF_FAULT = ["short", "cold", "contact"]


def lay_out(s, rng, row_step):
    """Cells stand side by side in sections. One with no `gap` shares its neighbours' busbars."""
    along = (np.arange(s.cathodes) - (s.cathodes - 1) / 2) * s.pitch
    slots = np.arange(s.cells)
    ys = slots * (s.width + 2 * s.wall + s.gap)
    ys = ys + (slots + rng.integers(s.section)) // s.section * s.walkway
    side, cells = rng.choice([-1, 1]), []
    for row in range(s.rows):
        for y in ys - ys.mean():
            centre = complex((row - (s.rows - 1) / 2) * row_step, y)
            state = str(
                rng.choice(["live", "off", "empty"], p=[1 - s.off - s.empty, s.off, s.empty])
            )
            cell = SimpleNamespace(centre=centre, side=side * (-1) ** row, state=state, faults={})
            cell.cathodes = centre + along
            cells.append(cell)
    return cells


def foreground(s, rng, scale):
    """The Celsius of whatever hangs or stands above the cells, and 0 elsewhere."""
    layer = np.zeros(s.size[::-1], np.float32)

    def stroke(points, metres, celsius):
        path = np.c_[points.real, points.imag].round().astype(np.int32)
        cv2.polylines(layer, [path], False, float(celsius), max(1, round(metres * scale)))

    def anywhere():
        return complex(*rng.uniform(0.1, 0.9, 2) * s.size), np.exp(2j * np.pi * rng.random())

    for _ in range(s.hoses):
        at, heading = anywhere()
        bends = np.cumsum(rng.normal(0, 0.1, 40) + rng.choice([-0.05, 0.05]))
        path = at + 0.1 * scale * heading * np.cumsum(np.exp(1j * bends))
        stroke(path, 0.05, rng.choice([s.ambient - 3, s.bath]))
    for _ in range(s.workers):  # shoulders, then a helmet
        at, heading = anywhere()
        stroke(at + scale * heading * np.array([-0.17, 0.17]), 0.3, rng.uniform(28, 33))
        stroke(at + scale * heading * np.array([0, 0.06j]), 0.22, (s.ambient + 30) / 2)
    if s.crane:  # a beam of the lifting bale, with its hooks and a warm motor
        at, _ = anywhere()
        heading = scale * rng.choice([1, 1j]) * np.exp(1j * rng.normal(0, 0.04))
        stroke(at + heading * np.array([-30, 30]), rng.uniform(0.2, 0.4), s.ambient + 2)
        for hook in np.arange(-1.5, 1.6, 0.5):
            stroke(at + heading * (hook + np.array([-0.4j, 0.4j])), 0.07, s.ambient + 4)
        stroke(at + heading * np.array([1.9, 2.2]), 0.35, rng.uniform(50, 70))
    return layer


def survey(s, camera, cells, hidden):
    """Keep the cells centred in view, each with the cathodes that show from end to contact."""
    clearance = cv2.distanceTransform((~hidden).astype(np.uint8), cv2.DIST_L2, 3)
    across = 1j * np.linspace(-s.width / 2, s.width / 2 + s.wall, 15)[:, None]
    outline = np.array([-1, 0, 1]) * s.length + np.array([[-1j], [1j]]) * s.width
    in_view = []
    for cell in cells:
        pixels = camera.to_pixel(cell.cathodes + cell.side * across)
        inside = camera.sees(pixels, 1)
        if camera.sees(camera.to_pixel(cell.centre)):
            at = np.where(inside, pixels, 0).round()
            clear = inside & (clearance[at.imag.astype(int), at.real.astype(int)] > 3)
            cell.clear = np.flatnonzero(clear[3:].all(0))
            cell.whole = bool(camera.sees(camera.to_pixel(cell.centre + outline / 2)).all())
            # Foreshortening must leave 3 px between cathodes, measured square to the bars.
            bar = np.gradient(pixels, axis=0)[:, 1:]
            spacing = abs((np.diff(pixels) * abs(bar) / bar).imag)
            cell.resolved = bool((spacing[inside[:, 1:]] >= 3).all())
            in_view.append(cell)
    return in_view


def seed_faults(s, rng, hosts):
    """Spare some of the cells, and give the others at least three faults between them."""
    chosen = rng.permutation(len(hosts))[: max(1, int(s.faulty * len(hosts) + rng.random()))]
    for cell in (hosts[i] for i in chosen):
        wanted = max(rng.integers(1, s.most + 1), -(-3 // len(chosen)))
        order = rng.permutation(cell.clear)
        if s.pattern == "ends":
            depth = np.minimum(order, s.cathodes - 1 - order)
            order = order[np.argsort(depth + rng.uniform(0, 2.5, len(order)))]
        for index in order.tolist():
            if len(cell.faults) < wanted and all(abs(index - i) > s.apart for i in cell.faults):
                kind = str(rng.choice(KINDS_OF_FAULT, p=s.mix))
                run = rng.integers(2, 4) if s.pattern == "adjacent" else 1
                cell.faults |= {i: kind for i in range(index, index + run) if i in cell.clear}


def render(s, rng):
    """Return one frame, its region labels and its entry in truth.json."""
    row_step = s.length + 2 * (s.pool + RIM) + s.aisle
    for _ in range(200):
        camera = Camera(s, rng, s.rows * row_step - s.aisle)
        above = foreground(s, rng, camera.scale)
        plant = lay_out(s, rng, row_step)
        cells = survey(s, camera, plant, above != 0)
        hosts = [c for c in cells if c.state == "live" and len(c.clear) >= 16]
        if any(c.whole for c in hosts) and all(c.resolved for c in cells):
            break
        s.span *= 1.01 if not all(c.resolved for c in cells) else 0.995
    else:
        raise ValueError("no pose shows a whole live cell with 3 px between its cathodes")
    if not s.healthy:
        seed_faults(s, rng, hosts)

    y, x = np.indices(above.shape, dtype=np.float32)
    seen = camera.to_floor(x + 1j * y)
    floor = Floor(s, rng, seen, 1 / (camera.scale * (1.5 if above.size > 2e5 else 2)))
    for aisle in (np.arange(s.rows + 1) - s.rows / 2) * row_step:
        for _ in range(s.pipes):
            floor.pipe(aisle + rng.uniform(-0.35, 0.35) * s.aisle)
    for cell in plant:
        floor.cell(cell)
    grid = (seen - complex(floor.xs[0], floor.ys[0])) / floor.step
    maps = grid.real.astype(np.float32), grid.imag.astype(np.float32)
    celsius = cv2.remap(cv2.GaussianBlur(floor.celsius, (0, 0), 0.6), *maps, cv2.INTER_LINEAR)
    regions = cv2.remap(floor.regions, *maps, cv2.INTER_NEAREST)
    celsius = np.where(above != 0, above + 0.5 * blotches(rng, above.shape, 8), celsius)
    regions[above != 0] = 0
    if s.steam:
        wisps = blotches(rng, above.shape, 1.2 * camera.scale)
        wisps += 0.4 * blotches(rng, above.shape, 0.4 * camera.scale)
        celsius += s.steam * np.clip(0.4 + 0.4 * wisps, 0, 1) * (s.ambient + 10 - celsius)

    def point(place):
        pixel = camera.to_pixel(place)
        return {"x": round(float(pixel.real), 1), "y": round(float(pixel.imag), 1)}

    truth = {
        "electrodes": s.cathodes,
        "cells": [point(c.centre) | {"whole": c.whole, "state": c.state} for c in cells],
        "faults": [
            {"kind": kind, **point(cell.cathodes[index]), "cell": number}
            for number, cell in enumerate(cells)
            for index, kind in sorted(cell.faults.items())
        ],
    }
    return read_out(celsius, s, rng), regions, truth

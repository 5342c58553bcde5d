"""The kinds of plant and their split. DO NOT READ THIS FILE IF YOU TUNE THE DETECTOR."""

import random
from types import SimpleNamespace

# Each frame draws a value from a (low, high) pair; a list is taken as it is.
# Lengths are metres, temperatures Celsius or kelvin, angles degrees, blur and smear pixels.
# fmt: off
DEFAULTS = {
    # Layout. `wall` is one cell's share of a busbar; `pool` is the open electrolyte at each end.
    "cathodes": (44, 56), "pitch": (0.095, 0.105), "width": (1.0, 1.15), "wall": (0.09, 0.13),
    "gap": 0, "pool": (0.2, 0.35), "cells": 15, "section": 99, "walkway": (0.6, 1.0), "rows": 1,
    "aisle": (0.8, 1.3), "pipes": (0, 1), "grating": 0,
    # Heat. `cloth` and `anode` run from 0 at the hall's temperature to 1 at the bath's.
    "ambient": (20.0, 30.0), "bath": (58.0, 65.0), "inlet": (-3.0, 3.0), "bus_heat": (1.0, 6.0),
    "bus_emissivity": (0.75, 0.9), "drift": (-1.5, 1.5), "tarnish": 0.6, "scatter": (0.25, 0.45),
    "contact_heat": (3.0, 6.0), "bar": (0.28, 0.36), "bar_emissivity": (0.6, 0.85),
    "anode": (0.7, 0.85), "balls": 0, "covered": 1, "cloth": (0.4, 0.55), "ribs": (1.2, 2.8),
    "spread": (0.32, 0.45), "hem": 0.012, "wrinkles": (0, 1), "wet": 0, "rolled": 0,
    # Faults. `mix` weighs short, cold and contact; every `lull`-th frame has none.
    "mix": [0.6, 0.2, 0.2], "short_rise": [7, 22], "most": 3, "apart": 2, "pattern": "scattered",
    "faulty": 0.72, "lull": 0, "off": 0, "empty": 0,
    # Camera. `span` is the share of the frame's length that the rows fill.
    "size": [320, 240], "span": (0.8, 0.93), "shift": 0.03, "heading": 0, "yaw": 2.5,
    "tilt": (-4.0, 4.0), "barrel": (0.0, 0.03), "blur": (0.5, 0.75), "smear": 0, "sharpen": 0,
    "noise": (0.05, 0.12), "stripes": 0.04, "shading": (-1.0, 1.0), "dead": 0, "jpeg": 0,
    "equalise": 0, "steam": 0, "hoses": 0, "workers": 0, "crane": 0,
}
BARE = {"covered": 0, "short_rise": [10, 28]}
WINNING = BARE | {"bath": (44.0, 50.0), "ambient": (14.0, 24.0), "bus_heat": (6.0, 12.0)}
VGA, CIF = {"size": [640, 512]}, {"size": [384, 288]}
KINDS = {
    "cloth_refinery": CIF,
    "bare_refinery": BARE | {"cathodes": (38, 48), "pipes": 1},
    "own_busbars": {"gap": (0.15, 0.3), "cathodes": (34, 42), "grating": 1.0, "width": 0.9},
    "jumbo_winning": WINNING | VGA | {"cathodes": (72, 80), "width": 1.3, "balls": 1},
    "zinc_cellhouse": WINNING | CIF | {
        "bath": (36.0, 40.0), "ambient": (14.0, 20.0), "pitch": 0.08, "cathodes": (56, 68),
        "bar_emissivity": 0.35, "width": 0.85, "section": 2, "walkway": 0.45, "bus_heat": 14},
    "lead_refinery": BARE | {
        "bath": (38.0, 44.0), "cathodes": (28, 36), "width": 0.75, "anode": 0.55, "pitch": 0.09,
        "span": (0.6, 0.75), "section": 5, "bar_emissivity": 0.9, "ambient": (15.0, 22.0)},
    "nickel_bags": BARE | {
        "pitch": (0.15, 0.17), "cathodes": (26, 34), "bar": 0.22, "anode": 0.45, "gap": 0.25,
        "bath": (62.0, 68.0), "pipes": 2, "steam": 0.15, "width": 0.95},
    "pocket_camera": {
        "size": [160, 120], "cathodes": (25, 30), "noise": 0.2, "yaw": 6, "ribs": (2.0, 3.5)},
    "twin_rows": VGA | {"rows": 2, "cathodes": (40, 54), "pipes": 2, "span": (0.9, 0.97),
                        "section": 6, "off": 0.06, "most": 2},
    "upright_cells": CIF | {"heading": 90, "cathodes": (38, 48), "section": 4, "stripes": 0.12},
    "askew_handheld": CIF | {"heading": (15.0, 55.0), "tilt": (0.0, 12.0), "span": (0.65, 0.8),
                             "cathodes": (36, 46), "covered": 0.8},
    "gallery_view": {"size": [640, 480], "tilt": (26.0, 36.0), "span": (0.68, 0.78), "yaw": 7,
                     "cells": 9, "workers": (0, 2), "pipes": 1},
    "wide_lens": BARE | {"size": [480, 360], "barrel": (0.16, 0.28), "shading": (-5.0, -2.0),
                         "span": (0.88, 1.0)},
    "moving_crane": {"smear": (1.2, 2.6), "blur": (0.7, 0.95), "yaw": 6, "cathodes": (40, 48)},
    "ageing_sensor": {"size": [336, 256], "stripes": (0.25, 0.45), "noise": (0.25, 0.4),
                      "dead": (15, 40), "shading": (2.0, 5.0), "ribs": (2.0, 3.0)},
    "polished_bars": BARE | CIF | {"bus_emissivity": (0.15, 0.3), "bar_emissivity": (0.2, 0.35),
                                   "tarnish": 1.2, "short_rise": [8, 16], "bar": 0.4},
    "winter_steam": {"ambient": (1.0, 9.0), "steam": (0.25, 0.42), "cloth": (0.5, 0.6),
                     "size": [400, 300], "short_rise": [9, 24]},
    "desert_noon": WINNING | {"ambient": (37.0, 42.0), "bath": (50.0, 54.0), "balls": 0.6,
                              "gap": 0.1, "bar_emissivity": 0.45, "heading": 180},
    "worn_cloth": CIF | {"wrinkles": (4, 8), "wet": (3.0, 6.0), "hem": 0.035, "hoses": (0, 1)},
    "harvest_shift": VGA | {"crane": 1, "workers": (2, 5), "hoses": (1, 3), "rolled": 0.45,
                            "covered": 0.7, "span": (0.65, 0.8), "empty": 0.1},
    "section_outage": CIF | {"off": 0.22, "empty": 0.18, "span": (0.6, 0.72), "section": 4,
                             "cathodes": (38, 46), "faulty": 0.72},
    "bent_starter_sheets": {"pattern": "adjacent", "most": 4, "mix": [0.8, 0.1, 0.1],
                            "cathodes": (34, 44), "short_rise": [10, 20], "spread": 0.36},
    "nodule_outbreak": BARE | {"size": [640, 480], "most": 11, "apart": 1, "cathodes": (54, 64),
                               "short_rise": [10, 42], "mix": [0.75, 0.15, 0.1], "covered": 0.4},
    "end_plates": {"pattern": "ends", "most": 2, "pool": (0.1, 0.5), "inlet": (3.0, 7.0),
                   "size": [400, 300], "cells": 4, "span": (0.7, 0.85), "faulty": 0.68},
    "well_run": CIF | {"lull": 3, "short_rise": [4, 7], "scatter": 0.22, "most": 2, "faulty": 1,
                       "mix": [0.6, 0.4, 0], "wrinkles": 0, "cathodes": (52, 62)},
    "dirty_contacts": {"mix": [0, 0, 1], "wall": (0.13, 0.17), "drift": (-4.0, 4.0), "covered": 0.6,
                       "size": [480, 360], "bus_emissivity": (0.5, 0.7), "tarnish": 1.0},
    "pilot_plant": BARE | {"size": [256, 192], "cells": 2, "cathodes": (25, 30), "gap": 0.6,
                           "width": 0.7, "span": (0.6, 0.8), "yaw": 12, "grating": 2.5,
                           "faulty": 0.67, "pipes": 2, "mix": [0.4, 0.4, 0.2]},
    "jpeg_recorder": {"jpeg": (45, 70), "sharpen": (0.3, 0.8), "size": [352, 288], "off": 0.1},
    "jpeg_equalised": BARE | {"jpeg": (75, 90), "equalise": (0.4, 0.6), "size": [640, 480],
                              "heading": 90, "section": 3, "tilt": (5.0, 15.0), "scatter": 0.2},
    "jpeg_thick_blanket": {"jpeg": (70, 85), "size": [512, 384], "cloth": (0.22, 0.32),
                           "ribs": (0.6, 1.0), "spread": 0.6, "short_rise": [6, 14], "apart": 3,
                           "wet": -2, "bus_emissivity": (0.4, 0.55), "cathodes": (58, 68)},
}
# fmt: on


def names_in(part):
    names = sorted(KINDS)
    random.Random(7193).shuffle(names)
    return sorted(names[:15] if part == "study" else names[15:])


def draw_settings(kind, number, rng):
    s = SimpleNamespace()
    for key, value in (DEFAULTS | KINDS[kind]).items():
        if isinstance(value, tuple):
            low, high = value
            whole = isinstance(low, int)
            value = int(rng.integers(low, high + 1)) if whole else rng.uniform(low, high)
        setattr(s, key, value)
    s.length = (s.cathodes + 1.4) * s.pitch  # an anode closes each end of the field
    s.healthy = bool(s.lull) and number % s.lull == 0
    return s

"""The one picture type that readers produce and both jobs consume."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Unit = Literal["celsius", "counts", "grey"]


@dataclass(frozen=True, eq=False)
class Frame:
    """One thermal picture at its full depth.

    Attributes:
        thermal: (height, width), of any numeric type.
        unit: "celsius" only for calibrated data, "counts" for raw sensor values, and "grey" for
            a picture on a 0-255 scale.
        time_s: Seconds since the first frame of the video.
        visible: The visible-light twin, (height, width, 3) uint8 RGB at its own size.
    """

    thermal: np.ndarray
    unit: Unit = "grey"
    time_s: float = 0.0
    visible: np.ndarray | None = None

"""Any still as a frame."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from thermask.errors import InputError
from thermask.frame import Frame
from thermask.io.limits import check_file
from thermask.io.options import ReadOptions


def read_image(path: str | Path, **options: Any) -> Frame:
    """Read a picture, radiometric file or temperature table. See `ReadOptions` for options."""
    path, reading = Path(path), ReadOptions(**options)
    check_file(path)
    try:
        if path.suffix.lower() == ".npy":
            pixels = np.load(path)
        else:
            with Image.open(path) as image:
                deep = image.mode[0] in "IF"
                pixels = np.array(image if deep else image.convert("L"))
    except (OSError, ValueError) as error:
        raise InputError(path, "not a picture, or a damaged one") from error
    if reading.scaled:
        celsius = pixels * (reading.scale or 1.0) + (reading.offset or 0.0)
        return Frame(celsius.astype(np.float32), "celsius")
    if pixels.dtype.kind == "f":
        return Frame(pixels, "celsius")
    return Frame(pixels, "grey" if pixels.dtype == np.uint8 else "counts")

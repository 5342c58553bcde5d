"""What infrared and visible pictures share: where edges lie and how they run, not their sign."""

import cv2
import numpy as np

from thermask.plume.alignment.geometry import Size

_FAINTEST = 2.0  # Sobel's answer to a step of half a grey level
_CAPTION_BAND = 0.16
_RIM = np.ones((5, 5), np.uint8)


def edge_field(grey: np.ndarray, seen: np.ndarray | None = None) -> np.ndarray:
    """(height, width, 2): each gradient at twice its angle, and no longer than 1.

    Doubling the angle makes dark-to-light and light-to-dark edges the same. The local mean is
    taken off, or any two pictures full of level lines would look alike.
    """
    x, y = (cv2.Sobel(grey, cv2.CV_32F, dx, 1 - dx) for dx in (1, 0))
    xx, yy = x * x, y * y
    energy = xx + yy
    weight = 1 / (energy + 0.5 * cv2.blur(energy, (9, 9)) + _FAINTEST**2)
    field = cv2.merge([(xx - yy) * weight, 2 * x * y * weight])
    field -= cv2.blur(field, (9, 9))
    return field if seen is None else cv2.copyTo(field, cv2.erode(seen, _RIM))


def uncaptioned(thermal: np.ndarray, visible: np.ndarray) -> np.ndarray:
    """uint8; 0 where two pictures of one size hold the very same thing near their rim.

    That is a recorder's clock, name or black bar, which would pass for proof of a shared view.
    """
    ours, theirs = (picture - cv2.blur(picture, (3, 3)) for picture in (thermal, visible))
    shared, our, their = (
        cv2.blur(product, (5, 5)) for product in (ours * theirs, ours**2 + 4, theirs**2 + 4)
    )
    alike = shared > 0.7 * np.sqrt(our * their)
    rows, columns = (round(_CAPTION_BAND * side) for side in alike.shape)
    alike[rows:-rows, columns:-columns] = False
    return (~alike).view(np.uint8)


def whitened(field: np.ndarray) -> np.ndarray:
    """With long lines and repeating patterns turned down: they fit in many places."""
    height, width = field.shape[:2]
    waves = spectrum(field, padded_size(width + 8, height + 8))
    power = np.pad(np.square(waves) @ np.ones(2, np.float32), 2, "wrap")
    power = cv2.blur(power, (5, 5))[2:-2, 2:-2]
    waves /= (power / (power.mean() + 1e-12) + 2)[..., None]
    return cv2.idft(waves, flags=cv2.DFT_SCALE)[:height, :width]


def spectrum(field: np.ndarray, size: Size) -> np.ndarray:
    """Of the field as complex numbers, padded with zeros to `size`."""
    below, right = size[1] - field.shape[0], size[0] - field.shape[1]
    return cv2.dft(cv2.copyMakeBorder(field, 0, below, 0, right, cv2.BORDER_CONSTANT))


def agreement(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """From two spectra: at [y, x], how well the second field fits with its corner there."""
    product = cv2.mulSpectrums(first, second, 0, conjB=True)
    return cv2.extractChannel(cv2.idft(product, flags=cv2.DFT_SCALE), 0)


def padded_size(width: float, height: float) -> Size:
    """At least this, and one of a few sizes that are quick to transform."""
    across, down = (16 * cv2.getOptimalDFTSize(int(np.ceil(n / 16))) for n in (width, height))
    return across, down

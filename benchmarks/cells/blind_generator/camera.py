"""Pose, optics and read-out of an uncooled thermal camera. `s` holds one frame's settings."""

import cv2
import numpy as np


def blotches(rng, shape, size):
    """Smooth noise of about unit spread, with features `size` samples across."""
    coarse = rng.standard_normal([int(n / size) + 3 for n in shape], dtype=np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


class Camera:
    """Maps floor points (metres, x along the cells) to pixels and back, as complex numbers."""

    def __init__(self, s, rng, length):
        self.width, self.height = s.size
        angle = np.radians(s.heading + rng.uniform(-s.yaw, s.yaw))
        chord = 1 / max(abs(np.cos(angle)) / self.width, abs(np.sin(angle)) / self.height)
        self.scale = s.span * chord / length
        self.turn = self.scale * np.exp(1j * angle)
        self.aim = complex(rng.uniform(-s.shift, s.shift) * length, rng.uniform(-0.6, 0.6))
        self.centre = complex(self.width - 1, self.height - 1) / 2
        self.tilt = np.radians(s.tilt)
        self.focal = 1.2 * max(s.size)
        self.barrel = s.barrel / abs(self.centre) ** 2

    def to_floor(self, pixel):
        p = pixel - self.centre
        p = p * (1 + self.barrel * abs(p) ** 2)
        down = p.imag / (np.cos(self.tilt) + p.imag * np.sin(self.tilt) / self.focal)
        across = p.real * (1 - down * np.sin(self.tilt) / self.focal)
        return (across + 1j * down) / self.turn + self.aim

    def to_pixel(self, floor):
        p = (floor - self.aim) * self.turn
        depth = np.maximum(1 - p.imag * np.sin(self.tilt) / self.focal, 0.05)
        p = (p.real + 1j * p.imag * np.cos(self.tilt)) / depth
        bend, shrink = self.barrel * abs(p) ** 2, 1.0
        for _ in range(12):  # Newton's method undoes the radial term
            shrink -= (shrink + bend * shrink**3 - 1) / (1 + 3 * bend * shrink**2)
        return p * shrink + self.centre

    def sees(self, pixel, margin=0):
        p = pixel - self.centre
        return (abs(p.real) <= self.centre.real - margin) & (
            abs(p.imag) <= self.centre.imag - margin
        )


def read_out(celsius, s, rng):
    """Turn apparent temperatures into the frame that the camera saves."""
    height, width = shape = celsius.shape
    radiance = cv2.GaussianBlur(((celsius + 273.15) / 300) ** 4, (0, 0), s.blur)
    if s.smear:  # a bolometer's lag leaves a tail behind a moving crane
        lag = np.arange(-10, 11)
        tail = np.exp(-lag / s.smear) * (lag >= 0)
        tail = np.roll(tail / tail.sum(), -round(tail @ lag / tail.sum()))
        radiance = cv2.filter2D(radiance, -1, tail[:, None])
    t = 300 * np.sqrt(np.sqrt(radiance)) - 273.15
    y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    t += s.shading * (x**2 + y**2) / 2 + s.noise * rng.standard_normal(shape, dtype=np.float32)
    t += s.stripes * (rng.normal(size=width) + 0.5 * rng.normal(size=(height, 1)))
    t += s.sharpen * (t - cv2.GaussianBlur(t, (0, 0), 1.5))
    t.flat[rng.integers(t.size, size=s.dead)] = rng.choice([0, 120], s.dead)
    if not s.jpeg:
        return np.round((t + 273.15) / 0.04).astype(np.uint16)
    # Gain control: a linear stretch, blended with histogram equalisation.
    levels = np.percentile(t[::2, ::2], np.linspace(0.3, 99.97, 33))
    ramp = (levels - levels[0]) / (levels[-1] - levels[0])
    ramp += s.equalise * (np.linspace(0, 1, 33) - ramp)
    grey = np.interp(t, levels, 255 * ramp).round().astype(np.uint8)
    _, packed = cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, int(s.jpeg)])
    return cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE)

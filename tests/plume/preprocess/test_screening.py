from dataclasses import replace

import cv2
import numpy as np
import pytest

from thermask import Frame, ThermaskError
from thermask.plume.preprocess.screening import Screening, working_size

AT_REST = [(0, 0)]


def observe(frames):
    return list(map(Screening().observe, frames))


def starts(seen):
    return [index for index, one in enumerate(seen) if one.starts_view]


def test_a_long_pan_is_one_view_whose_pose_adds_up(film):
    seen = observe(film((0.7 * i - 30, 6 * np.sin(i / 9)) for i in range(80)))
    assert starts(seen) == [0] and all(one.is_fresh for one in seen)
    moved = seen[-1].pose @ (80, 60, 1) - (80, 60, 1)
    assert moved[:2] == pytest.approx((-0.35 * 79, -3 * np.sin(79 / 9)), abs=0.7)


def test_a_repeat_is_let_through_but_a_freeze_is_not(film):
    frames = list(film(AT_REST * 30))
    frames[10:20] = [replace(frames[9], time_s=frame.time_s) for frame in frames[10:20]]
    seen = observe(frames)[9:21]
    assert [one.reason for one in seen] == [*[None] * 4, *["frozen"] * 7, None]
    assert [one.is_repeat for one in seen] == [False, *[True] * 10, False]


def test_a_sky_of_which_the_encoder_renews_one_block_a_frame_is_live(backdrop):
    rng, picture, frames = np.random.default_rng(0), backdrop[:240, :320].astype(np.uint8), []
    for index in range(90):
        x, y = 8 * rng.integers((40, 30))
        picture[y : y + 8, x : x + 8] ^= 1
        frames.append(Frame(picture.copy(), "grey", index / 30))
    assert all(one.is_fresh for one in observe(frames))


@pytest.mark.parametrize("value", [0, 255, np.nan])
def test_a_blank_frame_is_not_assessed(film, value):
    blank = Frame(np.full((240, 320), value, np.float32), "grey", 1.0)
    assert observe([*film(AT_REST * 10), blank])[-1].reason == "blank"
    assert observe([blank])[0].reason == "blank"


def test_noise_alone_is_blank():
    noise = np.random.default_rng(0).normal(60, 3, (10, 240, 320)).astype(np.uint8)
    seen = observe(Frame(pixels, "grey", index / 15) for index, pixels in enumerate(noise))
    assert {one.reason for one in seen} == {"blank"}


@pytest.mark.parametrize(
    "change", [lambda p: p[::-1].copy(), lambda p: cv2.resize(p[60:180, 80:240], (320, 240))]
)
def test_a_cut_a_zoom_and_a_gap_each_start_a_view(film, change):
    frames = list(film(AT_REST * 20))
    frames[10:] = [replace(frame, thermal=change(frame.thermal)) for frame in frames[10:]]
    assert starts(observe([*frames, *film(AT_REST, start_s=60)])) == [0, 10, 20]


def test_a_swing_is_not_assessed_and_ends_its_view(film):
    seen = observe(
        film([(-38, 0)] * 8 + [(-38 + 15 * i, 0) for i in range(1, 6)] + [(37, 0)] * 12, 30)
    )
    assert "motion" in {one.reason for one in seen[8:14]}
    assert len(starts(seen)) == 2 and seen[-1].is_fresh


def test_a_large_plume_and_a_step_in_exposure_are_no_cut(film):
    rng, frames = np.random.default_rng(0), list(film(AT_REST * 20))
    for index, frame in enumerate(frames[6:]):
        billows = cv2.resize(rng.uniform(0, 50, (6, 8)), (320, 240), interpolation=cv2.INTER_CUBIC)
        frame.thermal[:] = np.clip(frame.thermal * (1 + 0.2 * (index > 6)) + billows, 0, 255)
    seen = observe(frames)
    assert starts(seen) == [0] and all(one.is_fresh for one in seen)


def test_a_colour_array_is_refused():
    with pytest.raises(ThermaskError, match="2-D"):
        Screening().observe(Frame(np.zeros((24, 32, 3), np.uint8)))


def test_working_size():
    sizes = [working_size(shape) for shape in ((60, 80), (240, 320), (512, 640), (960, 1280))]
    assert sizes == [(160, 120), (160, 120), (224, 176), (320, 240)]


def test_a_swing_along_a_horizon_ends_the_view():
    rng = np.random.default_rng(0)
    land = np.full((240, 640), 40, np.float32)
    land[150:] = cv2.resize(rng.uniform(150, 250, (12, 110)), (640, 90))
    swung = np.clip((np.arange(75) - 30) / 13, 0, 1)
    lefts = np.rint(160 * (1 - np.cos(np.pi * swung))).astype(int)
    screening, seen = Screening(), []
    for index, (left, speed) in enumerate(zip(lefts, np.diff(lefts, append=320), strict=True)):
        picture = cv2.blur(land, (1 + speed // 3, 1))[:, left : left + 320]
        noisy = cv2.convertScaleAbs(picture + rng.normal(0, 1, picture.shape))
        seen.append(screening.observe(Frame(noisy, "grey", index / 15)))
    starts = [one.time_s for one in seen if one.starts_view]
    assert 2 < starts[-1] < 3.3
    assert seen[-1].is_fresh

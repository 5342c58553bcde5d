from pathlib import Path

import numpy as np
import pytest

from thermask.errors import InputError
from thermask.runs.result_file import read_result, write_result


def test_round_trip_with_numpy_values(tmp_path):
    findings = {"area": np.int64(3), "xy": np.float32([1, 2])}
    written = write_result(tmp_path, "plume", Path("ü.mp4"), {"name": "m"}, ["a", "a"], findings)
    assert read_result(tmp_path, "plume") == written
    assert (written["area"], written["xy"], written["warnings"]) == (3, [1, 2], ["a"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "not a run folder"),
        ("{", "damaged"),
        ("[]", "damaged"),
        ('{"format_version": 2, "job": "plume"}', "needs a newer thermask"),
        ('{"format_version": 1, "job": "cells"}', "a cells run, not a plume run"),
    ],
)
def test_what_is_not_a_result_says_why(tmp_path, text, cause):
    if text:
        (tmp_path / "result.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_result(tmp_path, "plume")

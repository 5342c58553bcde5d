import hashlib
import json
import zipfile

import pytest

from thermask import InputError
from thermask.io import model_file
from thermask.io.model_file import read_model, write_model


def archive(path, manifest, method=zipfile.ZIP_DEFLATED, **members):
    with zipfile.ZipFile(path, "w", method) as file:
        for name, data in {"manifest.json": manifest, **members}.items():
            file.writestr(name, data)
    return path


def test_round_trip_is_repeatable(tmp_path):
    for name in ("a.tmk", "b.tmk"):
        write_model(tmp_path / name, "plume", {"name": "mine"}, {"net": b"\0\1"})
    model = read_model(tmp_path / "a.tmk", "plume")
    digest = hashlib.sha256((tmp_path / "b.tmk").read_bytes()).hexdigest()
    assert model.members == {"net": b"\0\1"}
    assert model.identity == {"name": "mine", "sha256": digest}
    with pytest.raises(InputError, match="already exists"):
        write_model(tmp_path / "a.tmk", "plume", {}, {})


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        ('{"format_version": 2, "job": "plume"}', "newer thermask"),
        ('{"format_version": 1, "job": "cells"}', "for cells, not for plume"),
        ('{"format_version": Infinity, "job": "plume"}', "not a thermask model"),
        ("[]", "not a thermask model"),
        ("[" * 100_000, "not a thermask model"),
    ],
    ids=range(5),
)
def test_wrong_manifests(tmp_path, manifest, cause):
    with pytest.raises(InputError, match=cause):
        read_model(archive(tmp_path / "a.tmk", manifest), "plume")


def test_missing_model():
    with pytest.raises(InputError, match="no such model file"):
        read_model("defualt", "plume")


def test_limit_counts_unpacked_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(model_file, "MAX_MODEL_BYTES", 2**20)
    with pytest.raises(InputError, match="at most 1 MB"):
        read_model(archive(tmp_path / "a.tmk", "{}", net=bytes(2**21)), "plume")


def test_methods_that_unpack_without_bound_are_refused(tmp_path):
    manifest = json.dumps({"format_version": 1, "job": "plume"})
    with pytest.raises(InputError, match="not a thermask model"):
        read_model(archive(tmp_path / "a.tmk", manifest, zipfile.ZIP_BZIP2), "plume")

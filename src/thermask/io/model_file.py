"""A model is one ZIP file: `manifest.json` beside ONNX graphs or safetensors arrays."""

import hashlib
import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from thermask.errors import InputError
from thermask.io.atomic import new_file

FORMAT_VERSION = 1
MAX_MODEL_BYTES = 512 * 2**20
BUNDLED = Path(__file__).parent.parent / "models"
_MANIFEST = "manifest.json"


@dataclass(frozen=True)
class ModelFile:
    """A model's manifest and members, as read from `path`."""

    path: Path
    manifest: dict[str, Any]
    members: dict[str, bytes]
    sha256: str

    @property
    def identity(self) -> dict[str, str]:
        """What a run records to say which model made it."""
        return {"name": str(self.manifest.get("name", self.path.stem)), "sha256": self.sha256}


def locate_model(model: str | Path, job: str) -> Path:
    """The file that a bundled model's name or a path stands for."""
    bundled = {path.stem.removeprefix(f"{job}-"): path for path in BUNDLED.glob(f"{job}-*.tmk")}
    if isinstance(model, str) and model in bundled:
        return bundled[model]
    if not Path(model).is_file():
        names = ", ".join(sorted(bundled))
        raise InputError(model, f"no such model file; the bundled {job} models are: {names}")
    return Path(model)


def read_model(model: str | Path, job: str) -> ModelFile:
    """Open a bundled model by name, or a model file, and check that it is made for `job`."""
    path = locate_model(model, job)
    too_large = InputError(path, f"a model may hold at most {MAX_MODEL_BYTES // 2**20} MB")
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise too_large
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
                raise too_large
            members = {member.filename: _unpack(archive, member) for member in archive.infolist()}
        manifest = json.loads(members.pop(_MANIFEST))
        version, made_for = int(manifest["format_version"]), manifest["job"]
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        OSError,
        OverflowError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(path, "not a thermask model file, or a damaged one") from error
    if version > FORMAT_VERSION:
        raise InputError(path, f"model format {version} needs a newer thermask")
    if made_for != job:
        raise InputError(path, f"this is a model for {made_for}, not for {job}")
    with path.open("rb") as file:
        return ModelFile(path, manifest, members, hashlib.file_digest(file, "sha256").hexdigest())


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """No more than the size that the member declares, which is what the limit counted."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile("other methods are unpacked without a bound")
    with archive.open(member) as file:
        return file.read(member.file_size + 1)


def write_model(
    path: Path,
    job: str,
    manifest: dict[str, Any],
    members: dict[str, bytes],
    *,
    overwrite: bool = False,
) -> None:
    """Write a model file. The same content always gives the same bytes."""
    text = json.dumps({"format_version": FORMAT_VERSION, "job": job, **manifest}, indent=1)
    with new_file(path, overwrite=overwrite) as staged, zipfile.ZipFile(staged, "w") as archive:
        for name, data in {_MANIFEST: text.encode(), **members}.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)

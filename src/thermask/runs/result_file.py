"""`result.json`, the record of a run that programs and later releases read."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from thermask import __version__
from thermask.errors import InputError

FORMAT_VERSION = 1
RESULT_NAME = "result.json"


def write_result(
    folder: Path,
    job: str,
    source: Path,
    model: Mapping[str, str],
    warnings: Iterable[str],
    findings: Mapping[str, Any],
) -> dict[str, Any]:
    """Write the fields that every run has, then the job's `findings`; return what a reader gets."""
    result = {
        "format_version": FORMAT_VERSION,
        "job": job,
        "thermask_version": __version__,
        "input": str(source),
        "model": dict(model),
        "warnings": list(dict.fromkeys(warnings)),
        **findings,
    }
    text = json.dumps(result, indent=1, allow_nan=False, default=lambda array: array.tolist())
    (folder / RESULT_NAME).write_text(text + "\n", encoding="utf-8")
    return json.loads(text)


def read_result(run: Path, job: str | None = None) -> dict[str, Any]:
    """The result in a run folder, which must be of `job` if one is given."""
    path = run / RESULT_NAME if run.is_dir() else run
    if not path.is_file():
        raise InputError(run, f"not a run folder: there is no {RESULT_NAME}")
    try:
        result = json.loads(path.read_bytes())
        version, made_by = int(result["format_version"]), result["job"]
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(path, "not a thermask result, or a damaged one") from error
    if version > FORMAT_VERSION:
        raise InputError(path, f"result format {version} needs a newer thermask")
    if job not in (None, made_by):
        raise InputError(run, f"this is a {made_by} run, not a {job} run")
    return result

"""TOML files that people type, checked against a pydantic model."""

import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from thermask.errors import InputError
from thermask.io.limits import MAX_SETTINGS_BYTES, check_file

Model = TypeVar("Model", bound=BaseModel)


def read_toml(path: str | Path, model: type[Model]) -> Model:
    """Read `path` into `model`. A key that the model or a model inside it lacks is an error.

    Messages name the key and never repeat its value, which may be a password. Validators find
    the file's folder, for relative paths, in `info.context["folder"]`.
    """
    path = Path(path)
    check_file(path, MAX_SETTINGS_BYTES)
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(path, "not UTF-8 text; save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise InputError(path, f"not valid TOML: {error}{_hint(str(error))}") from error
    try:
        return model.model_validate(content, extra="forbid", context={"folder": path.parent})
    except ValidationError as error:
        # A misspelt key also makes the right one "missing": name the misspelling.
        faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise InputError(path, _describe(faults[0])) from None


def _hint(message: str) -> str:
    if "Unescaped" in message or "hex value" in message:
        return "; put a Windows path in 'single quotes'"
    if "Invalid value" in message:
        return '; text needs "straight quotes", and true and false are lower case'
    return ""


def _describe(fault: ErrorDetails) -> str:
    steps = (f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in fault["loc"])
    key = "".join(steps).removeprefix(".")
    if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"unknown key {key}"
    if fault["type"] == "missing":
        return f"{key} is missing"
    message = fault["msg"].removeprefix("Value error, ").replace("Input should", "should")
    return f"{key}: {message}" if key else message

"""The printable report of a tankhouse scan."""

from pathlib import Path
from typing import Any

from thermask.report.cells_overlay import REGION_COLOURS
from thermask.report.page import write_page

_FRAMES_SHOWN = 12


def write_cells_page(path: Path, result: dict[str, Any], thumbnails: list[bytes]) -> None:
    """Write the page for a run's result. `thumbnails` has a JPEG for each of its faults."""
    stops: dict[str, int] = {}
    for stop, fault in enumerate(result["faults"], 1):
        stops.setdefault(fault["cell"], stop)
    rows: dict[str, list[dict[str, Any]]] = {}
    for cell in result["cells"]:
        rows.setdefault(cell["row"], []).append(cell)
    faults_of: dict[str, list[dict[str, Any]]] = {}
    for fault in result["faults"]:
        faults_of.setdefault(fault["cell"], []).append(fault)
    pictures = [frame for frame in result["frames"] if frame["overlay"]]
    write_page(
        path,
        "cells.html",
        result=result,
        name=Path(result["input"]).resolve().name,
        thumbnails=thumbnails,
        rows=rows,
        stops=stops,
        faults_of=faults_of,
        overlays={frame["file"]: frame["overlay"] for frame in pictures},
        pictures=pictures[:_FRAMES_SHOWN],
        legend=list(zip(result["classes"], REGION_COLOURS, strict=False))[1:],
    )

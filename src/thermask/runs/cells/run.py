"""From a crane's frames to a run folder with a walk list."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Unpack

from thermask.cells.scan.findings import ScanFindings
from thermask.cells.scan.history import Changes, compare
from thermask.cells.scan.records import ScanFault
from thermask.cells.scan.survey import survey
from thermask.cells.scan.trends import with_returns, worst_cells
from thermask.cells.segmenter import CellSegmenter
from thermask.errors import InputError, ThermaskWarning
from thermask.io.atomic import new_folder, refuse_existing
from thermask.io.options import ReadKeywords, ReadOptions
from thermask.report.cells_page import PageHeading, write_cells_page
from thermask.runs.cells.inputs import gather
from thermask.runs.cells.judging import FAULT_PICTURES, ScanJudge
from thermask.runs.cells.summary import summarise
from thermask.runs.cells.tables import rounded, write_tables
from thermask.runs.result_file import read_result, stream_result
from thermask.runs.warning_log import recorded_warnings


@dataclass(frozen=True)
class ScanOptions:
    """How to judge a scan.

    Attributes:
        previous: An earlier run, against which faults are new, persistent or cleared.
        manifest: Names the cells. By default, each folder's own, if it has one.
        files: Judge only these files of the folder.
        index: A link from the report to a page that lists it.
    """

    previous: Path | None = None
    manifest: Path | None = None
    reading: ReadOptions = ReadOptions()  # noqa: RUF009
    files: Sequence[Path] | None = None
    index: str | None = None


@dataclass(frozen=True)
class _Earlier:
    open_faults: list[ScanFault]
    past: list[ScanFault]
    scans: int


def judge_scan(
    source: Path,
    out: Path,
    options: ScanOptions | None = None,
    *,
    model: str | Path | CellSegmenter = "default",
    progress: Callable[..., None] | None = None,
) -> tuple[ScanFindings, list[InputError]]:
    """Judge a still, a video or a folder of them, and write the run folder.

    Returns what was found, and the error of each file that could not be read.
    """
    options = options or ScanOptions()
    refuse_existing(out)
    with recorded_warnings() as messages:
        inputs = gather(source, options.manifest, options.files)
        earlier = _read_earlier(options.previous) if options.previous else None
        segmenter = model if isinstance(model, CellSegmenter) else CellSegmenter.load(model)
        if earlier and earlier.open_faults and not inputs.plan.cells:
            message = f"{source}: its cells have no names, so they are compared by frame and place"
            warnings.warn(message, ThermaskWarning, stacklevel=2)
        with new_folder(out) as folder:
            judge = ScanJudge(folder, inputs, segmenter, options.reading)
            for done, file in enumerate(inputs.files, 1):
                judge.judge(file, progress if len(inputs.files) == 1 else None)
                if progress:
                    progress(done, len(inputs.files))
            if len(judge.errors) == len(inputs.files):
                raise judge.errors[0]
            cells, faults = survey(inputs.plan, judge.finish(), judge.taken_at)
            changes, past = Changes([], faults), list[ScanFault]()
            if earlier:
                changes = compare(cells, faults, earlier.open_faults, same_route=True)
                faults, past = with_returns(cells, changes, earlier.past)
                if len({fault.rise_unit for fault in faults + earlier.open_faults}) > 1:
                    message = f"{source}: only some scans are in degrees, so trends start afresh"
                    warnings.warn(message, ThermaskWarning, stacklevel=2)
            cleared, not_rechecked = changes.earlier("cleared"), changes.earlier("not rechecked")
            judge.coverage.count_cells(cells)
            judge.coverage.not_rechecked = len(not_rechecked)
            summary = summarise(
                judge.coverage,
                faults,
                judge.frames,
                cleared=len(cleared) if earlier else None,
                finds_cells=segmenter.finds_cells,
            )
            findings = ScanFindings(
                summary,
                judge.coverage,
                judge.taken_at,
                str(options.previous) if earlier else None,
                earlier.scans + 1 if earlier else 1,
                segmenter.model.class_names,
                faults,
                cleared,
                not_rechecked,
                past,
                worst_cells(faults + not_rechecked, past),
                cells,
                judge.frames,
            )
            _remove_unused_pictures(folder, faults)
            stream_result(
                folder, "cells", source, segmenter.identity, messages, _record(findings), _record
            )
            write_tables(folder, findings)
            heading = PageHeading(
                source.resolve().name, segmenter.identity["name"], messages, options.index
            )
            write_cells_page(folder, heading, findings)
    return findings, judge.errors


def run_cells(
    source: Path,
    out: Path,
    *,
    model: str | Path | CellSegmenter = "default",
    previous: Path | None = None,
    manifest: Path | None = None,
    files: Sequence[Path] | None = None,
    index: str | None = None,
    progress: Callable[..., None] | None = None,
    options: ReadOptions | None = None,
    **keywords: Unpack[ReadKeywords],
) -> dict[str, Any]:
    """`judge_scan` with the fields of `ScanOptions` as keywords. Returns the run's result.json.

    Args:
        options: How to read the values. Each of its fields may also be given as a keyword.
    """
    reading = replace(options or ReadOptions(), **keywords)
    chosen = ScanOptions(
        previous and Path(previous), manifest and Path(manifest), reading, files, index
    )
    judge_scan(Path(source), Path(out), chosen, model=model, progress=progress)
    return read_result(Path(out), "cells")


def write_demo_scan(folder: Path) -> None:
    """Make a folder of simulated overlapping frames, with faults and a manifest."""
    from thermask.runs.cells.simulation import write_scan

    write_scan(folder, frames=8, seed=3, with_truth=False)


def _read_earlier(run: Path) -> _Earlier:
    """The faults that an earlier run found or could not recheck, and those that are over."""
    result = read_result(run, "cells")
    try:
        open_faults, past = (
            [ScanFault.from_record(fault) for fault in faults]
            for faults in (
                result["faults"] + result["not_rechecked"],
                result.get("past", result["cleared"]),
            )
        )
        for fault in open_faults + past:
            whole = fault.electrode, fault.scans, fault.returns
            rises = fault.rise, *(reading.rise for reading in fault.readings)
            if not (
                isinstance(fault.cell, str)
                and all(isinstance(one, int) for one in whole)
                and all(isinstance(one, int | float) for one in rises)
            ):
                raise TypeError
        return _Earlier(open_faults, past, int(result.get("scans", 1)))
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(run, "its list of faults is damaged") from error


def _record(one: Any) -> dict[str, Any]:
    """A dataclass's own fields. Those within it are made records only as they are written."""
    return {field.name: rounded(getattr(one, field.name)) for field in fields(one)}


def _remove_unused_pictures(folder: Path, faults: list[ScanFault]) -> None:
    used = {fault.picture for fault in faults}
    for picture in (folder / FAULT_PICTURES).iterdir():
        if f"{FAULT_PICTURES}/{picture.name}" not in used:
            picture.unlink()

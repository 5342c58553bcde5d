"""`thermask cells`, and `simulate`, `train` and `evaluate` for cells."""

import re
from dataclasses import astuple, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from thermask.cli.app import app, evaluate, simulate, train
from thermask.cli.progress import progress_bar
from thermask.cli.reading import reading_options
from thermask.errors import InputError, ThermaskError
from thermask.io.options import ReadOptions

if TYPE_CHECKING:
    from thermask.cells.model.evaluation import Evaluation

Model = Annotated[str, typer.Option(help="default, paper, or a model file.")]
Data = Annotated[Path, typer.Argument(help="A folder of labelled frames.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
_FAULTS_SHOWN = 15
_SCORE_TITLES = ("IoU", "error", "off edges", "precision", "recall", "F1")


class Method(StrEnum):
    default = "default"
    paper = "paper"
    literal = "literal"


@app.command()
@reading_options
def cells(
    source: Annotated[
        Path, typer.Argument(help="An overhead frame, a crane's video, or a scan's folder.")
    ],
    out: Annotated[Path, typer.Option(help="The run folder to make.")],
    reading: ReadOptions,
    model: Model = "default",
    previous: Annotated[Path | None, typer.Option(help="An earlier run to compare with.")] = None,
    manifest: Annotated[
        Path | None, typer.Option(help="Names the cells. Default: the folder's own.")
    ] = None,
) -> None:
    """Find shorts, hot contacts and cold electrodes in a tankhouse scan."""
    from thermask.runs.cells.run import ScanOptions, judge_scan

    with progress_bar(source.name) as progress:
        options = ScanOptions(previous, manifest, reading)
        findings, errors = judge_scan(source, out, options, model=model, progress=progress)
    faults = findings.faults
    print(f"{findings.summary.headline}. {findings.summary.detail}".rstrip())
    for fault in faults[:_FAULTS_SHOWN]:
        rise = f"{fault.rise:+.1f} K" if fault.rise_unit == "K" else f"{fault.rise:+.0%}"
        place = f"cell {fault.cell}, electrode {fault.electrode} from the {fault.counted_from}"
        facts = filter(None, (fault.kind, rise, fault.severity, fault.history))
        print(f"  {place}: {', '.join(facts)}")
    if len(faults) > _FAULTS_SHOWN:
        print(f"  and {len(faults) - _FAULTS_SHOWN} more")
    problems = [f"{frame.file}: {frame.problem}" for frame in findings.frames if frame.problem]
    print(*problems[:_FAULTS_SHOWN], f"Report: {out / 'report.html'}", sep="\n")
    if errors:
        raise InputError(
            errors[0].path, f"unreadable: {errors[0].cause}; the run holds the other frames"
        )


@simulate.command("cells")
def simulate_cells(
    out: Annotated[Path, typer.Option(help="The folder to make.")],
    count: Annotated[int, typer.Option(min=1, max=100_000, help="How many frames.")] = 50,
    seed: Seed = 0,
    scan: Annotated[
        bool, typer.Option("--scan", help="A crane's overlapping frames, with a manifest.")
    ] = False,
    plain: Annotated[
        bool, typer.Option("--plain", help="Only plants like the paper's, from above.")
    ] = False,
    size: Annotated[str | None, typer.Option(help="Width and height. Default: 320x240.")] = None,
) -> None:
    """Write simulated tankhouse frames with their true regions and faults."""
    from thermask.runs.cells.simulation import write_labelled_frames, write_scan

    camera: dict[str, Any] = {}
    if size:
        sides = re.fullmatch(r"(\d{3,4})x(\d{3,4})", size)
        if not sides or not (160 <= int(sides[1]) <= 1280 and 120 <= int(sides[2]) <= 1024):
            raise ThermaskError(f"--size {size}: give a size from 160x120 to 1280x1024")
        camera["size"] = int(sides[1]), int(sides[2])
    with progress_bar("simulating") as progress:
        if scan:
            write_scan(out, count, seed, progress, **camera)
        else:
            write_labelled_frames(out, count, seed, progress, plain=plain, **camera)
    print(f"Wrote {count} frames to {out}")


@train.command("cells")
@reading_options
def train_cells(
    data: Data,
    out: Annotated[Path, typer.Option(help="The model file to write, such as site.tmk.")],
    reading: ReadOptions,
    recipe: Annotated[
        Method,
        typer.Option(
            help="Fine-tune the network, or train the paper's steps: mended, or literally."
        ),
    ] = Method.default,
    no_cells: Annotated[
        bool, typer.Option("--no-cells", help="Another kind of scene: do not look for cells.")
    ] = False,
    choose_superpixels: Annotated[
        bool,
        typer.Option("--choose-superpixels", help="Choose K from the labels, as the paper does."),
    ] = False,
    test_share: Annotated[
        float, typer.Option(min=0, max=0.9, help="The share of pictures held out for scoring.")
    ] = 0.2,
    name: Annotated[
        str | None, typer.Option(help="The name that runs record. Default: the file's.")
    ] = None,
    steps: Annotated[int, typer.Option(min=1, max=100_000, help="Of fine-tuning.")] = 400,
    seed: Seed = 0,
) -> None:
    """Teach a model your site, from labelled frames with your own class names."""
    from thermask.cells.model.recipe import LITERAL, PAPER, WITHOUT_CELLS
    from thermask.runs.cells.training import TrainingOptions, report_folder, run_training

    chosen = {Method.paper: PAPER, Method.literal: LITERAL}.get(recipe)
    if no_cells:
        chosen = replace(chosen, extraction="none") if chosen else WITHOUT_CELLS
    if choose_superpixels and chosen is None:
        raise ThermaskError("--choose-superpixels needs --recipe paper or --no-cells")
    options = TrainingOptions(chosen, name, test_share, steps, choose_superpixels, seed, reading)
    with progress_bar("training") as progress:
        evaluation = run_training(data, out, options, progress)
    _print_scores(evaluation, "held-out" if test_share else "training")
    print(f"Model: {out}\nPlots: {report_folder(out)}")


@evaluate.command("cells")
@reading_options
def evaluate_cells(
    data: Data,
    reading: ReadOptions,
    model: Model = "default",
    out: Annotated[
        Path | None, typer.Option(help="A folder to make for scores and a plot.")
    ] = None,
) -> None:
    """Score a region model against labelled frames."""
    from thermask.runs.cells.training import run_evaluation

    with progress_bar("scoring") as progress:
        evaluation = run_evaluation(data, model, out, progress=progress, reading=reading)
    _print_scores(evaluation, "labelled")


def _print_scores(evaluation: "Evaluation", kind: str) -> None:
    width = max(len(name) for name in ("class", *evaluation.class_names))
    print(f"On {evaluation.pictures} {kind} pictures; the last three columns count merged regions:")
    print("class".ljust(width), *(title.rjust(9) for title in _SCORE_TITLES))
    for row in evaluation.scores():
        name, *scores = astuple(row)
        print(
            name.ljust(width),
            *(("-" if score is None else f"{score:.2%}").rjust(9) for score in scores),
        )

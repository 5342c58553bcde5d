"""`thermask simulate plume` and `evaluate plume`."""

import json
from collections.abc import Callable
from contextlib import nullcontext
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from thermask.cli.app import evaluate, simulate
from thermask.cli.plume import Model
from thermask.cli.progress import progress_bar
from thermask.cli.reading import Fps, reading_options
from thermask.errors import InputError, ThermaskError
from thermask.io.options import ReadOptions

if TYPE_CHECKING:
    from thermask.io.labels import Dataset
    from thermask.plume.alignment import Alignment
    from thermask.plume.evaluation import ClipScore
    from thermask.plume.segmenter import PlumeSegmenter

Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
DataAlign = Annotated[
    str | None,
    typer.Option(
        metavar="auto|same|FILE", help="Of the visible pictures. [default: auto; same for Gas-DB]"
    ),
]


class Preset(StrEnum):
    field = "field"
    paper = "paper"


class Split(StrEnum):
    test = "test"
    train = "train"
    all = "all"


def count_option(summary: str, most: int | None = None) -> Any:
    return typer.Option(min=1, max=most, help=summary)


@simulate.command("plume")
def simulate_plume(
    out: Annotated[Path, typer.Option(help="The data set folder to make.")],
    clips: Annotated[int, count_option("How many clips.")] = 4,
    seconds: Annotated[
        float | None,
        typer.Option(min=0.1, max=3600, help="Of each clip. [default: 12; 0.6 for paper]"),
    ] = None,
    fps: Annotated[float, typer.Option(min=0.2, max=240, help="Frames a second.")] = 15.0,
    width: Annotated[int, typer.Option(min=80, max=2048, help="An even number.")] = 320,
    height: Annotated[int, typer.Option(min=60, max=2048, help="An even number.")] = 240,
    gas: Annotated[bool, typer.Option(help="Give most clips a leak or two.")] = True,
    visible: Annotated[bool, typer.Option("--visible", help="Write the visible twin too.")] = False,
    preset: Annotated[
        Preset, typer.Option(help="paper: plain plumes with twins, as PASCAL VOC, for MPPS.")
    ] = Preset.field,
    backgrounds: Annotated[
        Path | None, typer.Option(help="For paper: gas-free videos to lay most plumes over.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Write simulated infrared clips with their true gas masks."""
    from thermask.plume.simulate.excerpts import videos_by_source
    from thermask.plume.simulate.files import write_dataset, write_paper_dataset

    if (backgrounds and preset is Preset.field) or (not gas and preset is Preset.paper):
        raise ThermaskError("--backgrounds is for --preset paper, and --no-gas is not")
    write: Callable[..., None] = partial(
        write_dataset, gas=gas, visible=visible, seconds=seconds or 12.0
    )
    if preset is Preset.paper:
        sources = videos_by_source(backgrounds) if backgrounds else ()
        write = partial(write_paper_dataset, backgrounds=sources, seconds=seconds or 0.6)
    with progress_bar("simulating") as progress:
        write(out, clips=clips, fps=fps, size=(width, height), seed=seed, progress=progress)
    print(f"Clips and masks: {out}")


def labelled_clips(
    data: Path, align: str | None, fps: float | None, reading: ReadOptions
) -> tuple["Dataset", "Alignment"]:
    from thermask.io.labels import read_dataset
    from thermask.io.labels.formats.mask_folders import GAS_DB
    from thermask.plume.alignment import read_alignment

    dataset = read_dataset(data, fps=fps, options=reading)
    return dataset, read_alignment(align or ("same" if dataset.format == GAS_DB else "auto"))


@evaluate.command("plume")
@reading_options
def evaluate_plume(
    data: Annotated[Path, typer.Argument(help="A folder of labelled clips.")],
    reading: ReadOptions,
    model: Model = "default",
    every: Annotated[
        int | None, count_option("Score every Nth frame. [default: 5 for SimGas, else 1]")
    ] = None,
    split: Annotated[
        Split, typer.Option(help="test: not learnt from, and on the data set's list if it has one.")
    ] = Split.test,
    save: Annotated[
        Path | None, typer.Option(help="A folder to make, of the scored masks.")
    ] = None,
    raw: Annotated[
        bool, typer.Option("--raw", help="The outlining network alone, over 0.5.")
    ] = False,
    window: Annotated[int | None, count_option("For MPPS: K, the frames in its window.")] = None,
    guard: Annotated[
        bool, typer.Option(help="For MPPS: the visible picture only removes gas.")
    ] = True,
    history: Annotated[
        bool, typer.Option(help="For MPPS: without it, the published network.")
    ] = True,
    align: DataAlign = None,
    fps: Fps = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
) -> None:
    """Score a plume model's masks against labels, clip by clip."""
    from thermask.io.atomic import new_folder
    from thermask.io.model_file import read_model
    from thermask.plume.evaluation import LEARNT, mean_iou, part_of, pooled_iou
    from thermask.plume.segmenter import PlumeSegmenter

    segmenter = PlumeSegmenter.load(model, window=window, guard=guard, history=history, raw=raw)
    whole, alignment = labelled_clips(data, align, fps, reading)
    learnt = read_model(model, "plume").manifest.get(LEARNT, {})
    dataset = whole if split is Split.all else part_of(whole, learnt, test=split is Split.test)
    if not dataset.clips:
        raise InputError(data, f"for this model it has no {split} part; give --split all")
    with new_folder(save) if save else nullcontext() as folder:
        scores = scored(segmenter, dataset, alignment, every, folder)
    if not any(score.scored > score.not_assessed for score in scores):
        cause = "no labelled frame could be assessed; the model needs the frames before each label"
        raise InputError(data, cause)
    rows = [score.as_row() for score in scores if score.scored]
    if as_json:
        ious = {"iou": mean_iou(scores), "pooled_iou": pooled_iou(scores)}
        print(json.dumps({"model": segmenter.identity, "split": split, **ious, "clips": rows}))
        return
    width = max(4, *(len(score.name) for score in scores))
    for name, *cells in [list(rows[0]), *(row.values() for row in rows)]:
        print(f"{name:{width}}", *(f"{shown(cell):>12}" for cell in cells))
    print(f"Mean IoU over the clips that hold gas: {shown(mean_iou(scores))}")
    print(f"IoU pooled over all pixels: {shown(pooled_iou(scores))}")
    if history and not raw and not any(one.overlap.hits + one.overlap.false for one in scores):
        print("No gas was confirmed, which takes about 2 s of video. For short clips, give --raw.")
    if (count := dataset.labelled_count) < whole.labelled_count:
        print(f"The {split} part holds {count} of {whole.labelled_count} labelled frames.")


def scored(
    segmenter: "PlumeSegmenter",
    dataset: "Dataset",
    alignment: "Alignment",
    every: int | None = None,
    masks: Path | None = None,
) -> list["ClipScore"]:
    """Each clip's score. Its masks are written to a subfolder of `masks`."""
    from thermask.io.writers.image import write_png
    from thermask.plume.evaluation import score_clip

    def keep(folder: Path, pictures: tuple[Path, ...], number: int, mask: Any) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        write_png(folder / f"{pictures[number].stem if pictures else f'{number:06}'}.png", mask)

    segment, scores = partial(segmenter.segment, alignment=alignment), []
    every = every or (5 if dataset.format == "SimGas" else 1)
    with progress_bar("scoring") as progress:
        for done, clip in enumerate(dataset.clips):
            progress(done, len(dataset.clips), clip.name)
            kept = (
                partial(keep, masks / clip.name, getattr(clip, "pictures", ())) if masks else None
            )
            scores.append(score_clip(segment, clip, every=every, keep=kept))
    return scores


def shown(value: object) -> str:
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)

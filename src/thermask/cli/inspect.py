"""`thermask inspect`: what a file is, and its values in a form that other programs read."""

from pathlib import Path
from typing import Annotated, Any

import typer

from thermask.cli.app import app
from thermask.cli.reading import Fps, reading_options


@app.command()
@reading_options
def inspect(
    file: Annotated[Path, typer.Argument(help="A video, a still or a folder of stills.")],
    reading: dict[str, Any],
    export: Annotated[
        Path | None,
        typer.Option(
            help="Write the values to a new .tif (float, every frame) or .csv (one frame)."
        ),
    ] = None,
    frame: Annotated[
        int | None, typer.Option(min=0, help="Look at this frame only. The first is 0.")
    ] = None,
    fps: Fps = None,
) -> None:
    """Show a file's kind, size, rate, unit and range, or export its values."""
    from thermask.io.inspection import inspect_video
    from thermask.io.video import read_video

    facts = inspect_video(read_video(file, fps=fps, **reading), frame, export)
    width = max(map(len, facts)) + 2
    for label, fact in facts.items():
        typer.echo(f"{label + ':':<{width}}{fact}")

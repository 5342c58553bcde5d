"""`thermask demo`."""

from pathlib import Path
from typing import Annotated

import typer

from thermask.cli.app import app
from thermask.cli.progress import progress_bar


@app.command()
def demo(out: Annotated[Path, typer.Option(help="The folder to make.")]) -> None:
    """Run both jobs on simulated input. Nothing is downloaded."""
    from thermask.runs.demo import run_demo

    with progress_bar("demo") as progress:
        entries = run_demo(out, progress)
    for entry in entries:
        print(f"{entry.name}: {entry.headline}")
    print(f"Open {out / 'index.html'}")

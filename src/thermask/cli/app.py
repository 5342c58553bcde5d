"""The command tree. Each command's module adds itself, and imports its work only when run."""

from typing import Annotated

import typer

from thermask import __version__

app = typer.Typer(
    help="Find gas leaks in infrared video and faulty electrodes in tankhouse scans.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"thermask {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


def _group(name: str, summary: str) -> typer.Typer:
    group = typer.Typer(help=summary, no_args_is_help=True, rich_markup_mode=None)
    app.add_typer(group, name=name)
    return group


simulate = _group("simulate", "Write simulated input with its true labels.")
train = _group("train", "Train a model.")
evaluate = _group("evaluate", "Score a model against labels.")

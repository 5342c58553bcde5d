"""The command tree. Each command's module adds itself, and imports its work only when run."""

import typer

app = typer.Typer(
    help="Find gas leaks in infrared video and faulty electrodes in tankhouse scans.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _group(name: str, summary: str) -> typer.Typer:
    group = typer.Typer(help=summary, no_args_is_help=True, rich_markup_mode=None)
    app.add_typer(group, name=name)
    return group


simulate = _group("simulate", "Write simulated input with its true labels.")
train = _group("train", "Train a model.")
evaluate = _group("evaluate", "Score a model against labels.")

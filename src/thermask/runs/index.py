"""The page and the table that list many runs, worst first."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from thermask.errors import InputError
from thermask.io.atomic import new_file
from thermask.io.paths import natural_key
from thermask.io.text_tables import write_csv
from thermask.report.page import write_page
from thermask.runs.result_file import read_result

# Worst first. What could not be seen may hide anything, so it comes before what is clear.
STATUSES = {
    "leak": "with leaks",
    "fault": "with faults",
    "failed": "failed",
    "not_assessed": "not assessed",
    "clear": "with nothing found",
}
_MARK = b'<meta name="generator" content="thermask index">'
_COLUMNS = ("input", "status", "result", "detail", "score", "warnings", "run")


@dataclass(frozen=True)
class Entry:
    """One input's line in the index. `run` is its folder's name, or None if it failed."""

    name: str
    status: str
    headline: str
    detail: str = ""
    score: float = 0.0
    run: str | None = None
    picture: str | None = None
    warnings: tuple[str, ...] = ()
    reused: bool = False

    @classmethod
    def of_run(cls, name: str, run: Path, *, reused: bool = False) -> "Entry":
        try:
            result = read_result(run)
        except InputError as error:
            return cls.failed(name, str(error))
        summary = result["summary"]
        status, headline, detail = summary["status"], summary["headline"], summary.get("detail", "")
        picture, warnings = summary["picture"], tuple(result["warnings"])
        return cls(
            name, status, headline, detail, summary["score"], run.name, picture, warnings, reused
        )

    @classmethod
    def failed(cls, name: str, cause: str) -> "Entry":
        return cls(name, "failed", "Failed, so not assessed", " ".join(cause.split()))


def tally(entries: Iterable[Entry]) -> str:
    """Such as "2 with leaks, 1 not assessed, 9 with nothing found"."""
    counts = Counter(entry.status for entry in entries)
    return ", ".join(f"{counts[key]} {words}" for key, words in STATUSES.items() if counts[key])


def check_index_is_ours(out: Path) -> None:
    """Raise if writing the index would replace a file that is not an earlier index."""
    page, table = out / "index.html", out / "index.csv"
    if out.exists() and not out.is_dir():
        raise InputError(out, "already exists, and is not a folder")
    ours = page.is_file() and _MARK in page.read_bytes()
    header = ",".join(_COLUMNS).encode()
    for path, known in ((page, ours), (table, table.is_file() and header in table.read_bytes())):
        if path.exists() and not known:
            raise InputError(path, "already exists, and no batch made it; move it away")


def write_index(
    out: Path, title: str, entries: Iterable[Entry], left_out: Sequence[str] = ()
) -> list[Entry]:
    """Write `index.html` and `index.csv`, and return the entries in their order."""
    order = list(STATUSES)
    ranked = sorted(entries, key=lambda e: (order.index(e.status), -e.score, natural_key(e.name)))
    rows = (
        (e.name, e.status, e.headline, e.detail, e.score, "; ".join(e.warnings), e.run)
        for e in ranked
    )
    with (
        new_file(out / "index.csv", overwrite=True) as table,
        table.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        write_csv(file, _COLUMNS, rows)
    with new_file(out / "index.html", overwrite=True) as page:
        context = {"entries": ranked, "tally": tally(ranked), "left_out": left_out}
        write_page(page, "index.html", title=title, **context)
    return ranked

"""The manual's and the docstrings' examples, on the demo's clip as `ir.mp4`."""

import doctest
import importlib
import re
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import typer

import thermask
from thermask.cells.simulate.camera import simulate_scan
from thermask.cli import app
from thermask.io.writers.image import write_tiff
from thermask.io.writers.video import VideoWriter
from thermask.plume.simulate import Scene, write_dataset, write_demo_clip
from thermask.plume.training.recipe import DetectorRecipe, Recipe
from thermask.runs import adapt

ROOT = Path(__file__).parents[1]
PAGES = {
    path.name: path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
}
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT / "src").with_suffix("").parts)
    for path in sorted((ROOT / "src").rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]
pytestmark = pytest.mark.filterwarnings("ignore::thermask.ThermaskWarning")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    write_demo_clip(folder / "ir.mp4")
    write_demo_clip(folder / "yard.mp4", leak=False, seconds=8)
    (folder / "survey").mkdir()
    for name in ("roof.mp4", "survey/roof.mp4"):
        shutil.copy(folder / "yard.mp4", folder / name)
    with VideoWriter(folder / "rgb.mp4", 1) as writer:
        for truth in Scene(22, leaks=[], calm=True, visible=True).render(range(12)):
            writer.write(truth.frame.visible)
    pairs = "".join(f"{x},{y},{x},{y}\n" for x in (10, 300) for y in (10, 220))
    (folder / "points.csv").write_text(f"visible_x,visible_y,infrared_x,infrared_y\n{pairs}")
    celsius = next(simulate_scan(seed=0, frames=1)).frame.thermal
    write_tiff(folder / "cells.tif", np.rint((celsius + 273.15) / 0.04).astype(np.uint16))
    write_dataset(folder / "labels", clips=2, seconds=0.2, size=(80, 60))
    return folder


@pytest.fixture
def among_files(files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "here"))


@pytest.mark.slow
@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_docstring_examples_give_what_they_show(among_files, module):
    names = {name: getattr(thermask, name) for name in thermask.__all__} | {"np": np}
    failed, tried = doctest.testmod(importlib.import_module(module), extraglobs=names)
    assert tried and not failed


@pytest.mark.slow
@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if "```python" in text])
def test_a_pages_python_runs(among_files, monkeypatch, page):
    brief = DetectorRecipe(scenes=1, plumes=2, windows=8, rounds=1, steps=2, batch=4, rate=1e-4)
    briefly = partial(adapt.adapt_model, recipe=Recipe(rounds=0, detector=brief), jobs=1)
    monkeypatch.setattr(adapt, "adapt_model", briefly)
    frame = next(iter(thermask.read_video("ir.mp4", visible="rgb.mp4")))
    names = {"thermask": thermask, "segmenter": thermask.PlumeSegmenter.load(), "frame": frame}
    names |= {"pixels": frame.thermal, "photo": frame.visible, "seconds": 0.0}
    for block in re.findall(r"```python\n(.*?)```", PAGES[page], re.DOTALL):
        exec(block, names)


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_commands_and_links_exist(page):
    for line in re.findall(r"(?:^|`)thermask ([a-z][^`#\n]*)", PAGES[page], re.MULTILINE):
        command, words = typer.main.get_command(app), line.split()
        while words and hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {name for option in command.params for name in option.opts + option.secondary_opts}
        assert set(re.findall(r"--[a-z-]+", line)) <= known, line
    folder = ROOT if page == "README.md" else ROOT / "docs"
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        assert (folder / target).exists(), target
        headings = re.findall(r"^#+ (.*)", PAGES.get(Path(target).name or page, ""), re.MULTILINE)
        slugs = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
        assert not anchor or anchor in slugs, f"{target}#{anchor}"

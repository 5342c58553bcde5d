"""From a frame to its regions, cells and faults."""

from collections.abc import Sequence
from pathlib import Path

from thermask.cells.faults.measurements import measure_cells
from thermask.cells.layout.find import told_layout
from thermask.cells.layout.mending import mended, without_walkways
from thermask.cells.model.machines import SvmModel
from thermask.cells.model.networks import LAYOUT_GRAPH, NetworkModel
from thermask.cells.picture import resize_map, working_picture
from thermask.cells.result import CellOutline, CellResult
from thermask.errors import ThermaskError
from thermask.frame import Frame
from thermask.io.model_file import read_model


class CellSegmenter:
    """Labels the regions of electrolysis cells, and finds their faulty electrodes.

    It keeps nothing from one frame to the next. Hot must be bright.

    Example:
        >>> import thermask
        >>> from thermask.cells.simulate.camera import simulate_scan
        >>> frame = next(simulate_scan(seed=0, frames=1, faulty_share=0)).frame
        >>> [cell.status for cell in thermask.CellSegmenter.load().segment(frame).cells]
        ['healthy', 'healthy', 'healthy']
    """

    def __init__(
        self, model: NetworkModel | SvmModel, identity: dict[str, str] | None = None
    ) -> None:
        self.model = model
        self.identity = identity or {"name": "unsaved", "sha256": ""}
        # The paper's steps only label regions, so the bundled networks find their cells and faults.
        self._networks = model if isinstance(model, NetworkModel) else NetworkModel.bundled()

    @classmethod
    def load(cls, model: str | Path = "default") -> "CellSegmenter":
        """Open "default", "paper", or a file made by `thermask train cells`."""
        file = read_model(model, "cells")
        kind = NetworkModel if LAYOUT_GRAPH in file.members else SvmModel
        return cls(kind.from_file(file), file.identity)

    @property
    def finds_cells(self) -> bool:
        """False for a model trained on other scenes, which only labels regions."""
        return self.model.finds_cells

    def segment(self, frame: Frame, outlines: Sequence[CellOutline] = ()) -> CellResult:
        """Judge one (height, width) frame.

        Args:
            outlines: For a fixed camera, where the cells are. Only these are then judged.
        """
        if not isinstance(frame, Frame):
            raise ThermaskError('give a Frame, such as thermask.Frame(pixels, "celsius")')
        picture, networks, layout = working_picture(frame.thermal), self._networks, None
        if outlines:
            zoom = frame.thermal.shape[1] / picture.shape[1]
            layout = told_layout(picture, networks.layout_network, outlines, zoom)
        elif self.finds_cells:
            layout = networks.layout(picture)
        cells = measure_cells(frame, picture, layout, networks.judge_network) if layout else []
        if layout and not outlines and (fewer := without_walkways(layout, cells)):
            layout, cells = fewer, measure_cells(frame, picture, fewer, networks.judge_network)
        if not outlines and all(
            one.obstacle == "hidden" and not all(one.ends_in_view) for one in cells
        ):
            layout, cells = None, []  # nothing in it is plainly a cell
        if layout:
            layout = mended(layout, picture, cells)
        labels = resize_map(self.model.label(picture, layout), frame.thermal.shape)
        upright = layout is not None and layout.upright
        return CellResult(frame, labels, self.model.class_names, cells, upright)

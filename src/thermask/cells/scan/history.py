"""Compare a scan's faults with an earlier scan's."""

from dataclasses import dataclass, replace

from thermask.cells.scan.survey import FRAME_EDGE, ScanCell, ScanFault

_FAR_SIDES = ("right", "bottom")


@dataclass(frozen=True)
class Changes:
    """Today's faults, each "new" or "persistent", and what became of the other earlier ones.

    Attributes:
        cleared: Their electrode was judged again, and is sound.
        not_rechecked: It could not be judged this time, so the fault may still be there.
    """

    faults: list[ScanFault]
    cleared: list[ScanFault]
    not_rechecked: list[ScanFault]


def compare(cells: list[ScanCell], faults: list[ScanFault], earlier: list[ScanFault]) -> Changes:
    """Two faults are one if cell and kind agree, and the electrode does to within one."""
    # Without a manifest a cell is named after the first frame that shows it, which may be missing.
    by_name = {name: cell for cell in cells for name in cell.places} | {
        cell.name: cell for cell in cells
    }
    in_cell: dict[str, list[ScanFault]] = {}
    for fault in faults:
        in_cell.setdefault(fault.cell, []).append(fault)
    persistent, cleared, not_rechecked = set(), [], []
    for old in earlier:
        cell = by_name.get(old.cell)
        if cell is None or cell.status == "not seen":
            not_rechecked.append(replace(old, history="not rechecked"))
            continue
        electrode, placed = old.electrode, old.counted_from != FRAME_EDGE
        if (
            placed
            and (old.counted_from in _FAR_SIDES) != (cell.counted_from in _FAR_SIDES)
            and cell.electrodes
        ):
            electrode = cell.electrodes + 1 - electrode
        alike = [new for new in in_cell.get(cell.name, []) if new.kind == old.kind]
        same = [new for new in alike if abs(new.electrode - electrode) <= 1]
        judged = cell.judged is None or (placed and electrode in cell.judged)
        could_be_it = any(not placed or new.counted_from == FRAME_EDGE for new in alike)
        if same:
            persistent.update(same)
        elif judged and not could_be_it:
            cleared.append(replace(old, history="cleared"))
        else:
            not_rechecked.append(replace(old, history="not rechecked"))
    marked = [replace(new, history="persistent" if new in persistent else "new") for new in faults]
    return Changes(marked, cleared, not_rechecked)

"""A seeded simulator of gas plumes, and of everything that is mistaken for them."""

from thermask.plume.simulate.files import write_dataset, write_demo_clip
from thermask.plume.simulate.scene import Scene, SimulatedFrame
from thermask.plume.simulate.vapour import Leak

__all__ = ["Leak", "Scene", "SimulatedFrame", "write_dataset", "write_demo_clip"]

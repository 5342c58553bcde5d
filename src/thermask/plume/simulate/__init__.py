"""A seeded simulator of gas plumes, and of everything that is mistaken for them."""

from thermask.plume.simulate.files import write_dataset, write_demo_clip
from thermask.plume.simulate.scene import Leak, Scene, SimulatedFrame

__all__ = ["Leak", "Scene", "SimulatedFrame", "write_dataset", "write_demo_clip"]

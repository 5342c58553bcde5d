"""Users' labels in any common format, through one reader."""

from thermask.io.labels.annotation import IGNORE
from thermask.io.labels.clips import Clip
from thermask.io.labels.dataset import Dataset
from thermask.io.labels.reader import read_dataset

__all__ = ["IGNORE", "Clip", "Dataset", "read_dataset"]

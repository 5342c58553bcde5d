"""The folder in which an unfinished training run keeps its state and its samples."""

import json
import shutil
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from thermask.errors import InputError
from thermask.io.atomic import new_file
from thermask.plume.recipe import Recipe

History = dict[str, list[tuple[int, float]]]  # each measure's (step, value) pairs

_ROUNDS_KEPT = 16  # about 330 MB each, with the default recipe


class Checkpoint:
    """Lives beside the model being trained, until that is written."""

    def __init__(self, model_path: Path, recipe: Recipe) -> None:
        self._folder = model_path.with_name(f"{model_path.name}.training")
        self._state, self._recipe = self._folder / "state.safetensors", asdict(recipe)

    def load(self, tensors: dict[str, Tensor]) -> tuple[int, History]:
        """Fill `tensors` in place, and return the number of finished rounds and their history."""
        if not self._state.exists():
            self.save(tensors, 0, {})
        try:
            with safe_open(self._state, "pt") as file:
                progress = json.loads(file.metadata()["progress"])
                if progress["recipe"] != self._recipe:
                    cause = "holds an unfinished run with other settings; repeat those or remove it"
                    raise InputError(self._folder, cause)
                for name, tensor in tensors.items():
                    tensor.copy_(file.get_tensor(name))
        except SafetensorError as error:
            raise InputError(self._state, "damaged; remove its folder to start again") from error
        return progress["rounds"], progress["history"]

    def save(self, tensors: dict[str, Tensor], rounds: int, history: History) -> None:
        progress = json.dumps({"recipe": self._recipe, "rounds": rounds, "history": history})
        with new_file(self._state, overwrite=True) as staged:
            save_file(
                {k: v.contiguous() for k, v in tensors.items()}, staged, {"progress": progress}
            )

    def _samples(self, round_: int) -> Path:
        return self._folder / f"samples-{round_}.npy"

    def has_samples(self, round_: int) -> bool:
        return self._samples(round_).exists()

    def add_samples(self, round_: int, parts: Iterable[np.ndarray]) -> None:
        with new_file(self._samples(round_), overwrite=True) as staged:
            np.save(staged, np.concatenate(list(parts)))
        self._samples(round_ - _ROUNDS_KEPT - 1).unlink(missing_ok=True)

    def recent_samples(self, round_: int) -> list[np.ndarray]:
        """Each kept round's samples, oldest first, left on disk."""
        rounds = range(max(0, round_ + 1 - _ROUNDS_KEPT), round_ + 1)
        return [np.load(self._samples(r), mmap_mode="r") for r in rounds]

    def discard(self) -> None:
        shutil.rmtree(self._folder)

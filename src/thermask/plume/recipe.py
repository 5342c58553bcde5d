"""The settings of a training run. The defaults are those of the bundled model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """Each round simulates `clips` new clips, then takes `steps` steps on recent rounds' samples.

    Attributes:
        start_from: A model to fine-tune, by name or path. None starts from random weights.
    """

    seed: int = 0
    rounds: int = 42
    clips: int = 200
    steps: int = 500
    batch: int = 16
    rate: float = 0.012
    start_from: str | None = None

    @property
    def tricky_from(self) -> int:
        """The first round of tricky scenes: the last quarter, or all rounds of a fine-tuning."""
        return 0 if self.start_from else self.rounds - self.rounds // 4

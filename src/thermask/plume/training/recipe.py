"""The settings of a training run."""

from dataclasses import dataclass, replace

from thermask.plume.inference.mpps_design import Design


@dataclass(frozen=True)
class DetectorRecipe:
    """The defaults are the bundled detector's.

    Attributes:
        scenes, plumes: How many are simulated. Each gives three windows.
        windows: How many are cut from real gas-free footage, if there is any.
        rounds: Of `steps` steps each. A stopped run resumes from the last whole one.
    """

    seed: int = 0
    scenes: int = 1800
    plumes: int = 2600
    windows: int = 15_000
    rounds: int = 54
    steps: int = 500
    batch: int = 32
    rate: float = 0.01


TUNING = DetectorRecipe(scenes=200, plumes=250, windows=1500, rounds=4, steps=150, rate=0.0015)


@dataclass(frozen=True)
class Recipe:
    """The detector is trained first, and then the outliner.

    In each of the outliner's rounds, `clips` new clips are simulated, and `steps` steps are taken
    on recent rounds' samples. With no rounds, the outliner of `start_from` is kept.

    Attributes:
        detector: None keeps that of `start_from`, or else the model borrows the bundled one.
        start_from: A model to fine-tune, by name or path. None starts afresh.
        own_share: Of each batch, what comes from the user's own data, if there is any.
        more_gas: As for `Scene`.
        mpps: Train MPPS with this design. None keeps the kind of `start_from`, or else the default.
        stills: For MPPS, busy real pictures with gas on them, each round, if there are backgrounds.
        backbone: ViT-T/16's weights for a fresh MPPS. None downloads them.
    """

    seed: int = 0
    rounds: int = 40
    clips: int = 170
    steps: int = 600
    batch: int = 16
    rate: float = 0.012
    start_from: str | None = None
    own_share: float = 0.75
    more_gas: bool = True
    mpps: Design | None = None
    stills: int = 0
    backbone: str | None = None
    detector: DetectorRecipe | None = None

    @property
    def tricky_from(self) -> int:
        """The first round of tricky scenes. Only a fresh default network starts on plain ones."""
        return 0 if self.start_from or self.mpps else self.rounds - self.rounds // 4


def usual_recipe(start_from: str | None, *, is_mpps: bool, has_data: bool) -> Recipe:
    """Settings that suit a kind of run. Those without data are the bundled models' own."""
    if is_mpps:
        recipe = Recipe(rounds=14, clips=275, steps=400, batch=8, rate=2e-4, start_from=start_from)
        tuning = replace(recipe, rounds=10, clips=55, steps=100, rate=1e-4)
        if start_from:
            recipe = replace(recipe, seed=1, rounds=26, clips=165, stills=500)
    elif start_from:
        recipe = Recipe(2, 5, 130, 450, rate=0.002, start_from=start_from)
        recipe = replace(recipe, detector=TUNING)
        tuning = replace(recipe, rounds=10, clips=20, steps=150)
    else:
        return Recipe(detector=DetectorRecipe())
    return tuning if has_data and start_from else recipe

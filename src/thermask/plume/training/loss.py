"""What the network is asked to get right."""

from torch import Tensor
from torch.nn import functional

_WORST_PATCHES = 3  # of 4x4 px: about the least that could raise an alarm


def plume_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """For logits and targets (N, 2, H, W): gas, then source."""
    (gas_logits, source_logits), (gas, source) = logits.unbind(1), targets.unbind(1)
    each_pixel = functional.binary_cross_entropy_with_logits(gas_logits, gas)

    # Dice makes a small plume count as much as a large one.
    found, area = gas_logits.sigmoid(), gas.sum((1, 2))
    dice = 1 - (2 * (found * gas).sum((1, 2)) + 10) / (found.sum((1, 2)) + area + 10)
    overlap = (dice * (area > 8)).mean()

    # One small false patch hardly moves a mean over pixels, yet it is a false alarm.
    near_gas = functional.max_pool2d(functional.max_pool2d(gas, 4), 3, 1, 1) > 0
    patches = functional.avg_pool2d(gas_logits, 4).masked_fill(near_gas, -20).flatten(1)
    false_alarm = functional.softplus(patches.topk(_WORST_PATCHES).values).mean()

    where = functional.binary_cross_entropy_with_logits(source_logits, source)
    return 5 * each_pixel + 0.6 * overlap + 0.25 * false_alarm + 25 * where

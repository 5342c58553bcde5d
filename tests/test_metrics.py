import numpy as np
import pytest
from sklearn import metrics

from thermask.metrics import Overlap


@pytest.mark.parametrize("seed", range(3))
def test_pooled_counts_agree_with_scikit_learn(seed):
    predicted, truth = np.random.default_rng(seed).random((2, 4, 50)) < 0.3
    pooled = sum(map(Overlap.of, predicted, truth), Overlap())
    scores = (
        metrics.jaccard_score,
        metrics.precision_score,
        metrics.recall_score,
        metrics.f1_score,
    )
    expected = [score(truth.ravel(), predicted.ravel()) for score in scores]
    assert [pooled.iou, pooled.precision, pooled.recall, pooled.f1] == pytest.approx(expected)


def test_rightly_finding_nothing_is_a_perfect_score():
    assert Overlap.of(np.zeros(3, bool), np.zeros(3, bool)).iou == 1

import numpy as np
import pytest
import torch

from thermask import InputError, PlumeSegmenter, ThermaskError
from thermask.io.model_file import read_model
from thermask.plume.memory import CONTEXT, PLANES
from thermask.plume.network import PlumeNetwork
from thermask.plume.recipe import Recipe
from thermask.plume.runtime import GRAPH
from thermask.plume.training.batches import plain_batch
from thermask.plume.training.export import check_parity, export, restore
from thermask.plume.training.loss import plume_loss
from thermask.plume.training.optimiser import Optimiser
from thermask.plume.training.samples import make_samples
from thermask.plume.training.trainer import train

TINY = Recipe(rounds=2, clips=2, steps=3, batch=2)


@pytest.fixture(scope="module")
def bundled():
    return read_model("default", "plume").members[GRAPH]


@pytest.mark.parametrize("shape", [(32, 32), (120, 160), (176, 224), (40, 264)])
def test_the_bundled_graph_matches_pytorch_at_any_size(bundled, shape):
    torch.manual_seed(0)
    inputs = 0.2 * torch.randn(2, PLANES, *shape), torch.randn(2, CONTEXT)
    assert check_parity(restore(bundled), bundled, *inputs) < 1e-3


def test_the_parity_check_catches_another_network(bundled):
    other = PlumeNetwork()
    torch.nn.init.constant_(other.decoder.head.bias, 4)
    with pytest.raises(ThermaskError, match="differs"):
        check_parity(other, bundled, torch.zeros(1, PLANES, 32, 32), torch.zeros(1, CONTEXT))


def test_weights_are_stored_once_in_half_precision(bundled):
    network = restore(bundled)
    assert len(bundled) < 2.2 * sum(weight.numel() for weight in network.parameters())
    again = restore(export(network)).state_dict()
    assert all(torch.equal(again[name], value) for name, value in network.state_dict().items())


def test_the_network_learns_one_batch():
    torch.manual_seed(0)
    samples = make_samples([(0, clip) for clip in range(3)], None)[::6]
    planes, context, targets = plain_batch(samples, torch.device("cpu"))
    network = PlumeNetwork()
    optimiser, losses = Optimiser(network), []
    for _ in range(30):
        network.zero_grad()
        loss = plume_loss(network(planes, context), targets)
        loss.backward()
        optimiser.step(0.02)
        losses.append(loss.item())
    assert targets[:, 0].sum() > 0
    assert losses[-1] < 0.6 * losses[0]


def test_an_interrupted_run_resumes_to_the_same_bytes(tmp_path):
    whole, broken = tmp_path / "a/model.tmk", tmp_path / "b/model.tmk"
    history = train(whole, TINY, jobs=1)

    def stop_in_second_round(done, *_):
        if done == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(broken, TINY, jobs=1, progress=stop_in_second_round)
    with pytest.raises(InputError, match="other settings"):
        train(broken, Recipe(seed=9), jobs=1)
    steps = []
    resumed = train(broken, TINY, jobs=1, progress=lambda done, *_: steps.append(done))
    assert steps == [4, 5, 6]
    np.testing.assert_array_equal(resumed["loss/train"], history["loss/train"])
    assert broken.read_bytes() == whole.read_bytes()
    assert list(broken.parent.iterdir()) == [broken]


def test_the_command_fine_tunes_the_bundled_model(command, tmp_path):
    out = tmp_path / "site.tmk"
    options = ("--start-from", "default", "--rounds", 1, "--clips", 2, "--steps", 2, "--batch", 2)
    done = command("train", "plume", "--out", out, *options)
    assert done.returncode == 0, done.stderr
    assert PlumeSegmenter.load(out).identity["name"] == "site"
    parent = read_model(out, "plume").manifest["recipe"]["start_from"]
    assert parent == PlumeSegmenter.load().identity
    assert (tmp_path / "site-curves.png").exists()

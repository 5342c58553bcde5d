"""Network to ONNX and back. The graph holds each weight once, in half precision, under its name."""

import copy
import io
import warnings

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from thermask.errors import ThermaskError
from thermask.plume.memory import CONTEXT, PLANES
from thermask.plume.network import PlumeNetwork
from thermask.plume.runtime import Runtime

PARITY = 0.02  # the most that a probability may differ between PyTorch and the stored graph
_STORED = ".half"


class _Probabilities(nn.Module):
    def __init__(self, network: PlumeNetwork) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).cpu()

    def forward(self, planes: Tensor, context: Tensor) -> Tensor:
        return self.network(planes, context).sigmoid()


def export(network: PlumeNetwork) -> bytes:
    """An ONNX graph for any working size."""
    buffer, sides = io.BytesIO(), {2: "height", 3: "width"}
    with warnings.catch_warnings(action="ignore"):  # the tracer's notes are not for users
        torch.onnx.export(
            _Probabilities(network).eval(),
            (torch.zeros(1, PLANES, 48, 64), torch.zeros(1, CONTEXT)),
            buffer,  # type: ignore[arg-type]
            input_names=["planes", "context"],
            output_names=["probabilities"],
            dynamic_axes={"planes": sides, "probabilities": sides},
            do_constant_folding=False,  # keeps batch norm apart, for fine-tuning
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    for weight in model.graph.initializer:
        name, values = weight.name, numpy_helper.to_array(weight).astype(np.float16)
        weight.CopyFrom(numpy_helper.from_array(values, name + _STORED))
        model.graph.node.insert(
            0, helper.make_node("Cast", [weight.name], [name], to=TensorProto.FLOAT)
        )
    return model.SerializeToString()


def restore(graph: bytes) -> PlumeNetwork:
    """The network whose weights an exported graph holds."""
    network, model = PlumeNetwork(), onnx.load_from_string(graph)
    weights = {
        weight.name.removesuffix(_STORED): torch.tensor(numpy_helper.to_array(weight)).float()
        for weight in model.graph.initializer
    }
    for node in model.graph.node:  # the exporter stores equal tensors once
        if node.op_type == "Identity" and node.input[0] in weights:
            weights[node.output[0]] = weights[node.input[0]]
    state = network.state_dict()
    network.load_state_dict(
        {k: v if "num_batches" in k else weights[f"network.{k}"] for k, v in state.items()}
    )
    return network


def check_parity(network: PlumeNetwork, graph: bytes, planes: Tensor, context: Tensor) -> float:
    """The largest difference in probability over a batch. Raises if it is over `PARITY`."""
    runtime = Runtime(graph, threads=1)
    with torch.no_grad():
        expected = _Probabilities(network).eval()(planes, context).numpy()
    found = [
        runtime(p.contiguous().numpy(), c.numpy()) for p, c in zip(planes, context, strict=True)
    ]
    gap = float(np.abs(expected - np.stack(found)).max())
    if not gap <= PARITY:
        raise ThermaskError(f"the exported network differs from the trained one by {gap:.3f}")
    return gap

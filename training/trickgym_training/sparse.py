"""Running a network's graph on the CPU, forwards and backwards, as one step of torch's autograd.

At these sizes torch spends most of its time between operations, not in them. These kernels take a few rows
through all layers while they are in the cache, release the GIL throughout, and skip inputs that are zero, as
most of an observation and most of what a ReLU gives are. Every layer's source is an input or a ReLU, so the
zeros need no gradient.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from trickgym.agents.network import Graph, Input, Layer
from trickgym.engine.bits import CHUNK, gather, lowest, without_lowest
from trickgym.engine.jit import ENGINE, Kernel, compiled
from trickgym.engine.lanes import LANES, add_scaled, dot, load, store, where_positive

Array = np.ndarray

TILE = 32  # rows that go through the layers together
SPAN = 2 * CHUNK  # units whose zeros are found together

# A layer for the kernels. `start`, `source` and `plus` are columns of the activations, or of the inputs for a
# source that `is_input`. `weight` and `bias` are places among the parameters. Widths are whole vectors.
_MEMBERS = "start width copies source source_width source_copies is_input plus plus_stride relu weight bias"
_STEP = np.dtype([(member, np.int64) for member in _MEMBERS.split()])


class Plan:
    """Where a graph's parameters and activations lie, each in one flat array."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.parameters, self.activations = graph, 0, 0
        self.inputs = max(node.start + node.copies * node.width for node in graph.values() if isinstance(node, Input))
        self.places: dict[str, dict[str, int]] = {}
        for name, node in graph.items():
            self.places[name] = node._asdict() if isinstance(node, Input) else self._place(node)
        layers = [self.places[name] for name, node in graph.items() if isinstance(node, Layer)]
        self.steps = np.array([tuple(layer[member] for member in _MEMBERS.split()) for layer in layers], _STEP)

    def _place(self, layer: Layer) -> dict[str, int]:
        source, width = self.places[layer.source], -(-layer.width // LANES) * LANES
        plus = self.places[layer.plus] if layer.plus else {"start": -1, "copies": 1}
        place = {
            "start": self.activations,
            "width": width,
            "copies": layer.copies,
            "source": source["start"],
            "source_width": source["width"],
            "source_copies": source["copies"],
            "is_input": isinstance(self.graph[layer.source], Input),
            "plus": plus["start"],
            "plus_stride": width if plus["copies"] > 1 else 0,
            "relu": layer.relu,
            "weight": self.parameters,
            "bias": self.parameters + source["width"] * width,
        }
        self.activations += layer.copies * width
        self.parameters = place["bias"] + width
        return place

    def weights(self, parameters: Tensor) -> dict[str, Tensor]:
        """Each layer's weight and bias, as views of the flat `parameters` without their padding."""
        views = {}
        for name, layer in self.graph.items():
            if isinstance(layer, Layer):
                place = self.places[name]
                matrix = parameters[place["weight"] : place["bias"] + place["width"]].view(-1, place["width"])
                views[f"{name}.weight"] = matrix[: self.graph[layer.source].width, : layer.width]
                views[f"{name}.bias"] = matrix[-1, : layer.width]
        return views

    def columns(self, name: str) -> Array:
        """Where a layer's values are among the activations, as 1 × copies × width."""
        place, layer = self.places[name], self.graph[name]
        return (place["start"] + place["width"] * np.arange(layer.copies)[:, None] + np.arange(layer.width))[None]


@compiled
def _nonzero(row: Array, start: int, end: int) -> int:
    """A bit for each non-zero among the next two chunks of `row[start:end]`."""
    bits = 0
    for part in (start, start + CHUNK):
        if part < end:
            first = min(part, end - CHUNK)
            bits |= gather(row, first) >> (part - first) << (part - start)
    return bits


@compiled
def _apply(step: Any, sources: Array, parameters: Array, activations: Array) -> None:
    width, source_width, pooled = step.width, step.source_width, step.source_copies // step.copies
    for lane in range(0, width, LANES):
        for row in range(len(activations)):
            source, values = sources[row], activations[row]
            for copy in range(step.copies):
                total = load(parameters, step.bias + lane)
                if step.plus >= 0:
                    total = add_scaled(total, 1, load(values, step.plus + copy * step.plus_stride + lane))
                for block in range(copy, copy + pooled):
                    first = step.source + block * source_width
                    weights = step.weight + lane - first * width
                    for start in range(first, first + source_width, SPAN):
                        active = _nonzero(source, start, first + source_width)
                        while active:
                            unit = start + lowest(active)
                            total = add_scaled(total, source[np.uint64(unit)], load(parameters, weights + unit * width))
                            active = without_lowest(active)
                store(
                    values,
                    step.start + copy * width + lane,
                    where_positive(total, total) if step.relu else total,
                )


@compiled
def _add(row: Array, start: int, scale: float, lanes: Any) -> None:
    store(row, start, add_scaled(load(row, start), scale, lanes))


@compiled
def _reverse(step: Any, sources: Array, parameters: Array, activations: Array, slopes: Array, gradient: Array) -> None:
    width, source_width, pooled = step.width, step.source_width, step.source_copies // step.copies
    is_input = step.is_input
    for lane in range(0, width, LANES):
        for row in range(len(activations)):
            source, row_slopes = sources[row], slopes[row]
            for copy in range(step.copies):
                slope = load(row_slopes, step.start + copy * width + lane)
                if step.relu:
                    slope = where_positive(load(activations[row], step.start + copy * width + lane), slope)
                _add(gradient, step.bias + lane, 1.0, slope)
                if step.plus >= 0:
                    _add(row_slopes, step.plus + copy * step.plus_stride + lane, 1.0, slope)
                for block in range(copy, copy + pooled):
                    first = step.source + block * source_width
                    weights = step.weight + lane - first * width
                    for start in range(first, first + source_width, SPAN):
                        active = _nonzero(source, start, first + source_width)
                        while active:
                            unit = start + lowest(active)
                            _add(gradient, weights + unit * width, source[np.uint64(unit)], slope)
                            if not is_input:
                                row_slopes[np.uint64(unit)] += dot(load(parameters, weights + unit * width), slope)
                            active = without_lowest(active)


@Kernel
def _forward(
    steps: Array, columns: Array, inputs: Array, parameters: Array, activations: Array, outputs: Array
) -> None:
    """`activations` has a row for each input, or just one tile's rows if nothing needs them afterwards."""
    for first in range(0, len(inputs), TILE):
        rows = inputs[first : first + TILE]
        tile = activations[first % len(activations) :][: len(rows)]
        for step in steps:
            if step.is_input:
                _apply(step, rows, parameters, tile)
            else:
                _apply(step, tile, parameters, tile)
        for row in range(len(rows)):
            for output in range(len(columns)):
                outputs[first + row, output] = tile[row, columns[output]]


@Kernel
def _backward(
    steps: Array, columns: Array, inputs: Array, parameters: Array, activations: Array, *gradients: Array
) -> None:
    of_outputs, slopes, of_parameters = gradients
    for first in range(0, len(inputs), TILE):
        rows, tile = inputs[first : first + TILE], activations[first : first + TILE]
        for row in range(len(rows)):
            for column in range(slopes.shape[1]):
                slopes[row, column] = 0
            for output in range(len(columns)):
                slopes[row, columns[output]] = of_outputs[first + row, output]
        for index in range(len(steps) - 1, -1, -1):
            if steps[index].is_input:
                _reverse(steps[index], rows, parameters, tile, slopes, of_parameters)
            else:
                _reverse(steps[index], tile, parameters, tile, slopes, of_parameters)


class _Network(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, parameters: Tensor, inputs: Tensor, plan: Plan, columns: Array, keep: bool) -> Tensor:
        activations = parameters.new_empty(len(inputs) if keep else TILE, plan.activations)
        outputs = parameters.new_empty(len(inputs), len(columns))
        ctx.arrays = plan.steps, columns, inputs.numpy(), parameters.detach().numpy(), activations.numpy()
        ctx.save_for_backward(parameters)
        _forward[ENGINE](*ctx.arrays, outputs.numpy())
        return outputs

    @staticmethod
    def backward(ctx: Any, slopes: Tensor) -> tuple[Tensor | None, ...]:
        gradient = torch.zeros_like(ctx.saved_tensors[0])
        scratch = gradient.new_empty(TILE, ctx.arrays[-1].shape[1])
        _backward[ENGINE](*ctx.arrays, slopes.contiguous().numpy(), scratch.numpy(), gradient.numpy())
        return gradient, None, None, None, None


def run(plan: Plan, parameters: Tensor, inputs: Tensor, columns: Array) -> Tensor:
    """The activations in `columns`, for rows of zeros and ones."""
    if inputs.ndim != 2 or inputs.shape[1] < plan.inputs or parameters.shape != (plan.parameters,):
        raise ValueError(f"the network takes rows of {plan.inputs} features or more, not {tuple(inputs.shape)}")
    return _Network.apply(parameters, inputs.to(torch.int8).contiguous(), plan, columns, torch.is_grad_enabled())

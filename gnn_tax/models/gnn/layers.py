"""From a layer's name to that layer on every edge type, or to the reason why it cannot go there."""

import difflib
import inspect
import pydoc
from collections.abc import Callable, Mapping
from typing import Any

import torch
import torch_geometric.nn as pyg
from torch import Tensor, nn

from gnn_tax.errors import UserError
from gnn_tax.loader.graph import EDGE_CHANNELS
from gnn_tax.nn.hetero_conv import (
    Endpoints,
    FusedSAGEConv,
    PerTypeConv,
    TypedConv,
    TypedHANConv,
    TypedHGTConv,
    TypedRGCNConv,
)

_EDGE_SIZES = ("edge_dim", "edge_channels", "in_edge_channels")
# What some of PyG's layers, and their subclasses, need besides sizes, by the number of channels.
_FURTHER_ARGUMENTS: dict[type, Callable[[int], dict[str, Any]]] = {
    pyg.GINConv: lambda channels: {"nn": pyg.MLP([channels] * 3, norm=None)},
    pyg.GINEConv: lambda channels: {"nn": pyg.MLP([channels] * 3, norm=None)},
    pyg.EdgeConv: lambda channels: {"nn": pyg.MLP([2 * channels, channels, channels], norm=None)},
    pyg.NNConv: lambda channels: {"nn": nn.Linear(EDGE_CHANNELS, channels**2)},
    pyg.CGConv: lambda channels: {"dim": EDGE_CHANNELS},
    pyg.GMMConv: lambda channels: {"dim": EDGE_CHANNELS, "kernel_size": 3},
    pyg.SplineConv: lambda channels: {"dim": EDGE_CHANNELS, "kernel_size": 2},
    pyg.GENConv: lambda channels: {"norm": "layer"},  # its default pools over the batch
}
# Seven sources, some of them shared, and four targets of different degrees.
_PROBE = torch.tensor([[0, 4, 6, 1, 4, 6, 2, 3, 4, 6], [0, 1, 1, 2, 2, 2, 3, 3, 3, 3]])


def find_module(key: str, name: str) -> type[nn.Module]:
    """The class with some `name`: a dotted path, or else one of `torch_geometric.nn`. Errors name the setting `key`."""
    try:
        kind = pydoc.locate(name) if "." in name else getattr(pyg, name, None)
    except pydoc.ErrorDuringImport as error:
        raise UserError(f"{key}={name} cannot be imported: {error.value!r}") from error
    if kind is None and "." in name:
        raise UserError(f"{key}={name} was not found. Check its spelling, and that PYTHONPATH has the module's folder.")
    if kind is None:
        close = difflib.get_close_matches(name.lower(), (layers := {one.lower(): one for one in pyg.conv.classes}), 1)
        hint = f"Did you mean {layers[close[0]]}? " if close else ""
        raise UserError(f"{key}={name} is not in torch_geometric.nn. {hint}Name your own as my_module.MyClass.")
    if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise UserError(f"{key}={name} must be a subclass of torch.nn.Module.")
    return kind


class NamedLayer:
    """Makes a layer for any edge types. It is tried at once on a small graph, and refused if it is unfit.

    Args:
        name: A class of `torch_geometric.nn`, or a dotted path.
        arguments: Keyword arguments for it, which override those that are supplied.
        channels: The size of the nodes' states.

    Attributes:
        reads_edge_attr: Whether it is given the edges' attributes.
        is_normalised: Whether its output stays the same if each edge comes twice, as a mean's does and a sum's does
            not. Only then can it score with more neighbours than it was trained on.
    """

    def __init__(self, name: str, arguments: Mapping[str, Any], channels: int) -> None:
        self._name, self._kind, self._channels = name, find_module("model.layer", name), channels
        self._arguments, self.reads_edge_attr = dict(arguments), False
        self._typed = {pyg.HANConv: TypedHANConv, pyg.HGTConv: TypedHGTConv}.get(self._kind)
        with torch.random.fork_rng([]), torch.no_grad():
            torch.default_generator.manual_seed(0)
            if not self._typed and not issubclass(self._kind, pyg.RGCNConv):
                self._check_forward()
                self._out_channels = self._fit_width()
            self.is_normalised = self._probe()

    def __call__(self, endpoints: Endpoints) -> TypedConv:
        """A new layer for the edge types that `endpoints` describes."""
        if self._typed:
            return self._typed(endpoints, self._channels, **self._arguments)
        if issubclass(self._kind, pyg.RGCNConv):
            return TypedRGCNConv(endpoints, self._channels, self._kind, **self._arguments)
        is_plain = self._kind is pyg.SAGEConv and self._arguments.keys() <= {"out_channels", "root_weight", "bias"}
        return (FusedSAGEConv if is_plain else PerTypeConv)(
            endpoints, self._new_conv, self._out_channels, self._channels
        )

    def _check_forward(self) -> None:
        parameters = list(inspect.signature(self._kind.forward).parameters.values())[1:]
        names = [one.name for one in parameters]
        required = {one.name for one in parameters[2:] if one.default is one.empty and one.kind < one.VAR_POSITIONAL}
        if required - {"edge_attr"} or not any(word in "".join(names[1:2]) for word in ("edge", "adj")):
            raise self._refusal(f"its forward takes ({', '.join(names)}), and it would get only x and the edges")
        declined = any(self._arguments.get(name, EDGE_CHANNELS) is None for name in _EDGE_SIZES)
        self.reads_edge_attr = "edge_attr" in names and not declined

    def _new_conv(self) -> nn.Module:
        channels, parameters = self._channels, inspect.signature(self._kind).parameters
        is_pair = "in_channels" in parameters and "tuple" in str(parameters["in_channels"].annotation).lower()
        offered = {"in_channels": (channels, channels) if is_pair else channels, "add_self_loops": False}
        offered |= dict.fromkeys(("out_channels", "channels"), channels) | dict.fromkeys(_EDGE_SIZES, EDGE_CHANNELS)
        for kind, further in _FURTHER_ARGUMENTS.items():
            offered |= further(channels) if issubclass(self._kind, kind) else {}
        conv: Any = self._kind(
            **{name: value for name, value in offered.items() if name in parameters} | self._arguments
        )
        if getattr(conv, "add_self_loops", None) is True and "add_self_loops" not in self._arguments:
            conv.add_self_loops = False  # a subclass left it to its parent's default
        return conv

    def _fit_width(self) -> int:
        """The size of the layer's output. Heads that it concatenates share the channels out."""
        conv = self._attempt("it cannot be constructed", self._new_conv).eval()
        x = torch.randn(7, self._channels), torch.randn(4, self._channels)
        extra = {"edge_attr": torch.rand(_PROBE.shape[1], EDGE_CHANNELS)} if self.reads_edge_attr else {}
        out = self._attempt("it fails on bipartite input, (x_source, x_target)", lambda: conv(x, _PROBE, **extra))
        if not isinstance(out, Tensor) or out.dim() != 2 or len(out) != 4:
            raise self._refusal("it does not return one row for each target of a bipartite graph")
        heads = getattr(conv, "heads", 1)
        if heads == 1 or out.shape[1] != heads * self._channels or "out_channels" in self._arguments:
            return out.shape[1]
        self._arguments["out_channels"] = -(-self._channels // heads)
        return self._fit_width()

    def _probe(self) -> bool:
        """Refuse a layer that reads more than a target's own edges, and say whether it is normalised."""
        conv = self._attempt("it cannot be constructed", lambda: self([(0, 1), (1, 0)])).eval()
        sources, targets = torch.randn(7, self._channels), torch.randn(4, self._channels)
        edge_attr = torch.rand(_PROBE.shape[1], EDGE_CHANNELS)

        def run(x: Tensor, own: Tensor, edge_index: Tensor, edges: Tensor) -> Tensor:
            given = {0: (edge_index, edge_attr[edges] if self.reads_edge_attr else None)}
            return self._attempt("it fails on a small graph", lambda: conv({0: x}, {1: own}, given)[1])

        def run_alone(target: int) -> Tensor:
            edges = (_PROBE[1] == target).nonzero().flatten()
            star = torch.stack([torch.arange(len(edges)), torch.zeros_like(edges)])
            return run(sources[_PROBE[0, edges]], targets[[target]], star, edges)

        everything = torch.arange(_PROBE.shape[1])
        run(sources, targets, _PROBE, everything)  # for lazy parameters
        for parameter in conv.parameters():  # one that starts at zero would hide what it does later
            parameter.add_(torch.rand_like(parameter) * 0.05)
        whole = run(sources, targets, _PROBE, everything)
        if not _agree(torch.cat([run_alone(target) for target in range(4)]), whole):
            raise self._refusal(
                "what a node receives depends on the other nodes of the batch. The usual causes are self-loops, which "
                "join unrelated nodes of two types, the sources' degrees, and statistics or padding over all nodes"
            )
        twice = everything.repeat_interleave(2)
        return _agree(run(sources, targets, _PROBE[:, twice], twice), whole)

    def _attempt(self, problem: str, action: Callable[[], Any]) -> Any:
        try:
            return action()
        except Exception as error:
            given = f" with model.layer_args={self._arguments}" if self._arguments else ""
            raise self._refusal(f"{problem}{given}. {type(error).__name__}: {str(error).rstrip('.')}") from error

    def _refusal(self, reason: str) -> UserError:
        return UserError(
            f"model.layer={self._name} cannot be used: {reason}. Choose a bipartite layer, such as SAGEConv or "
            "GATv2Conv, give its arguments as in +model.layer_args.heads=4, or write a model.network."
        )


def _agree(found: Tensor, expected: Tensor) -> bool:
    return bool((found - expected).abs().max() <= 1e-3 * expected.abs().max())

"""From a layer's name to that layer on every edge type, or to the reason why it cannot go there."""

import re
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any

import torch
import torch_geometric.nn as pyg
from torch import Tensor, nn

from gnn_tax.errors import UserError
from gnn_tax.loader.graph import EDGE_CHANNELS
from gnn_tax.models.gnn.probing import (
    EDGE_INDEX,
    NUM_EDGES,
    NUM_SOURCES,
    NUM_TARGETS,
    agree,
    edge_attr_name,
    find_module,
    parameters_of,
    pattern,
    reporting,
)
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
_DECLINE = "To do without them, add +model.layer_args.edge_dim=null"
# What some of PyG's layers, and their subclasses, need besides sizes, by the number of channels.
_FURTHER_ARGUMENTS: dict[type, Callable[[int], dict[str, Any]]] = {
    pyg.GINConv: lambda channels: {"nn": pyg.MLP([channels] * 3, norm=None)},
    pyg.GINEConv: lambda channels: {"nn": pyg.MLP([channels] * 3, norm=None)},
    pyg.EdgeConv: lambda channels: {"nn": pyg.MLP([2 * channels, channels, channels], norm=None)},
    pyg.NNConv: lambda channels: {"nn": nn.Linear(EDGE_CHANNELS, channels**2)},
    pyg.GMMConv: lambda channels: {"kernel_size": 3},
    pyg.SplineConv: lambda channels: {"kernel_size": 2},
    pyg.GENConv: lambda channels: {"norm": "layer"},  # its default pools over the batch
}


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
        declined = [key for key in _EDGE_SIZES if arguments.get(key, 0) is None]
        self._arguments = {key: value for key, value in arguments.items() if key not in declined}
        self._typed = {pyg.HANConv: TypedHANConv, pyg.HGTConv: TypedHGTConv}.get(self._kind)
        self._edge_attr: str | None = None
        self._offered: dict[str, Any] = {}
        with torch.random.fork_rng([]), torch.no_grad():
            torch.default_generator.manual_seed(0)
            if not self._typed and not issubclass(self._kind, pyg.RGCNConv):
                self._read_forward(bool(declined))
                self._choose_arguments(bool(declined))
                self._out_channels = self._fit_width()
            self.reads_edge_attr = self._edge_attr is not None
            self.is_normalised = self._probe()

    def __call__(self, endpoints: Endpoints) -> TypedConv:
        """A new layer for the edge types that `endpoints` describes."""
        if self._typed:
            return self._typed(endpoints, self._channels, **self._arguments)
        if issubclass(self._kind, pyg.RGCNConv):
            return TypedRGCNConv(endpoints, self._channels, self._kind, **self._arguments)
        is_plain = self._kind is pyg.SAGEConv and self._arguments.keys() <= {"out_channels", "root_weight", "bias"}
        kind = FusedSAGEConv if is_plain else PerTypeConv
        return kind(endpoints, self._new_conv, self._out_channels, self._channels, self._edge_attr or "edge_attr")

    def _read_forward(self, declined: bool) -> None:
        parameters = parameters_of(self._kind, "forward")
        names, edge_attr = list(parameters), edge_attr_name(self._kind)
        required = {name for name in names[2:] if parameters[name].default is parameters[name].empty}
        if required - {edge_attr} or not any(word in "".join(names[1:2]) for word in ("edge", "adj")):
            raise self._refusal(f"its forward takes ({', '.join(names)}), and it would get only x and the edges")
        self._edge_attr = None if declined else edge_attr
        own = parameters_of(self._kind, "__init__", inherited=False) if "__init__" in vars(self._kind) else {}
        if own.keys() & _EDGE_SIZES and not edge_attr and not declined:
            raise self._refusal(
                f"it takes the size of the edges' attributes, but its forward has no edge_attr. {_DECLINE}"
            )

    def _choose_arguments(self, declined: bool) -> None:
        """Offer what its constructor names, and what that passes on to a parent without setting it itself."""
        channels, own = self._channels, parameters_of(self._kind, "__init__", inherited=False)
        parameters = parameters_of(self._kind, "__init__")
        is_pair = "in_channels" in parameters and "tuple" in str(parameters["in_channels"].annotation).lower()
        offered: dict[str, Any] = {"in_channels": (channels,) * 2 if is_pair else channels, "add_self_loops": False}
        offered |= dict.fromkeys(("out_channels", "channels"), channels)
        sizes = [*_EDGE_SIZES, *["dim"] * issubclass(self._kind, (pyg.CGConv, pyg.GMMConv, pyg.SplineConv))]
        offered |= dict.fromkeys(sizes if self._edge_attr else (), EDGE_CHANNELS)
        offered |= {name: None for name in _EDGE_SIZES if declined and name in own}
        self._offered = {name: value for name, value in offered.items() if name in parameters}
        for _ in self._offered.keys() - own.keys():
            try:
                self._new_conv()
            except Exception as error:  # one of another kind comes up again, and is reported then
                if clash := re.search(r"multiple values for .*'(\w+)'", str(error)):
                    self._offered.pop(clash[1], None)

    def _new_conv(self) -> nn.Module:
        arguments, named = dict(self._offered), parameters_of(self._kind, "__init__", inherited=False)
        for kind, further in _FURTHER_ARGUMENTS.items():
            if issubclass(self._kind, kind):
                arguments |= {name: value for name, value in further(self._channels).items() if name in named}
        conv: Any = self._kind(**arguments | self._arguments)
        if getattr(conv, "add_self_loops", None) is True and "add_self_loops" not in self._arguments:
            conv.add_self_loops = False  # a subclass left it to its parent's default
        # As PyG starts its kernels, they are so narrow that no message passes.
        if getattr(self._kind, "reset_parameters", None) is pyg.GMMConv.reset_parameters:
            nn.init.ones_(conv.sigma)
        if any(map(nn.parameter.is_lazy, conv.parameters())):
            self._try_bipartite(conv)
        return conv

    @torch.no_grad()
    def _try_bipartite(self, conv: nn.Module) -> Tensor:
        x = pattern(NUM_SOURCES, self._channels), pattern(NUM_TARGETS, self._channels, 1)
        extra = {self._edge_attr: pattern(NUM_EDGES, EDGE_CHANNELS)} if self._edge_attr else {}
        with self._reporting("it fails on bipartite input, (x_source, x_target)"):
            return conv.eval()(x, EDGE_INDEX.clone(), **extra)

    def _fit_width(self) -> int:
        """The size of the layer's output. Heads that it concatenates share the channels out."""
        with self._reporting("it cannot be constructed"):
            conv = self._new_conv()
        out, heads = self._try_bipartite(conv), getattr(conv, "heads", 1)
        if not isinstance(out, Tensor) or out.dim() != 2 or len(out) != NUM_TARGETS:
            raise self._refusal("it does not return one row for each target of a bipartite graph")
        is_ours = self._offered.get("out_channels") == self._channels > 1 and "out_channels" not in self._arguments
        if heads == 1 or out.shape[1] != heads * self._channels or not is_ours:
            return out.shape[1]
        self._offered["out_channels"] = -(-self._channels // heads)
        return self._fit_width()

    def _probe(self) -> bool:
        """Refuse a layer that reads more than a target's own edges, and say whether it is normalised."""
        with self._reporting("it cannot be constructed"):
            conv = self([(0, 1), (1, 0)]).eval()
        for parameter in conv.parameters():  # one that starts at zero would hide what it does later
            parameter.add_(torch.rand_like(parameter) * 0.05)
        sources, targets = torch.randn(NUM_SOURCES, self._channels), torch.randn(NUM_TARGETS, self._channels)
        edge_attr = torch.rand(NUM_EDGES, EDGE_CHANNELS)

        def run(x: Tensor, own: Tensor, edge_index: Tensor, attributes: Tensor) -> Tensor:
            edges = {0: (edge_index.clone(), attributes if self.reads_edge_attr else None)}
            with self._reporting("it fails on a small graph"):
                return conv({0: x}, {1: own}, edges)[1]

        def run_alone(target: int) -> Tensor:
            edges = (EDGE_INDEX[1] == target).nonzero().flatten()
            star = torch.stack([torch.arange(len(edges)), torch.zeros_like(edges)])
            return run(sources[EDGE_INDEX[0, edges]], targets[[target]], star, edge_attr[edges])

        whole = run(sources, targets, EDGE_INDEX, edge_attr)
        if not agree(run(sources, targets, EDGE_INDEX, edge_attr), whole):
            raise self._refusal(
                "its output is random, or not finite, in eval mode. Give dropout training=self.training"
            )
        if not agree(torch.cat([run_alone(target) for target in range(NUM_TARGETS)]), whole):
            raise self._refusal(
                "what a node receives depends on the other nodes of the batch. The usual causes are self-loops, which "
                "join unrelated nodes of two types, the sources' degrees, and statistics or padding over all nodes"
            )
        if self.reads_edge_attr and torch.equal(run(sources, targets, EDGE_INDEX, 1 - edge_attr), whole):
            raise self._refusal(
                f"it takes {self._edge_attr} and ignores it. It is given their size if it names edge_dim. {_DECLINE}"
            )
        twice = torch.arange(NUM_EDGES).repeat_interleave(2)
        return agree(run(sources, targets, EDGE_INDEX[:, twice], edge_attr[twice]), whole)

    def _reporting(self, problem: str) -> AbstractContextManager[None]:
        given = f" with model.layer_args={self._arguments}" if self._arguments else ""
        return reporting(self._kind, lambda error: self._refusal(f"{problem}{given}. {error}"))

    def _refusal(self, reason: str) -> UserError:
        return UserError(
            f"model.layer={self._name} cannot be used: {reason}. Choose a bipartite layer, such as SAGEConv or "
            "GATv2Conv, give its arguments as in +model.layer_args.heads=4, or write a model.network."
        )

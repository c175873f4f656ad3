"""The seconds that each built-in graph feature takes on one date, and our graph algorithms beside other libraries'.

    pip install igraph rustworkx scikit-network
    python scripts/benchmark_features.py --enterprises 1000000

The date is the test date, which has the largest graph. Every library starts from the same SciPy matrix and ends with
a NumPy array, so building its own kind of graph counts. One that is not installed is passed over.
"""

import argparse
import importlib.util
import time
from collections.abc import Callable
from typing import Any

import networkit
import numpy as np
from measuring import machine, show
from scipy import sparse

import gnn_tax
from gnn_tax.features.f4.definitions import find_feature
from gnn_tax.features.f4.structure import fit_spectral
from gnn_tax.features.feature_set import BUILT_IN
from gnn_tax.graph.adjacency import TieGraph
from gnn_tax.ops import structure
from gnn_tax.sources.simulator import Simulated

Algorithm = Callable[[sparse.csr_array], Any]


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - started, result


def rivals() -> dict[str, dict[str, Algorithm]]:
    """By algorithm and then by library."""

    def edges(adjacency: sparse.csr_array) -> np.ndarray:
        return np.column_stack(sparse.triu(adjacency, format="coo").coords)

    def in_networkit(adjacency: sparse.csr_array) -> Any:
        graph = networkit.Graph(adjacency.shape[0])
        return graph.addEdges(tuple(edges(adjacency).T.astype(np.uint64, order="C")))

    found: dict[str, dict[str, Algorithm]] = {
        "PageRank": {
            "ours": structure.pagerank,
            "NetworKit": lambda a: networkit.centrality.PageRank(in_networkit(a), tol=1e-9).run().scores(),
        },
        "core numbers": {"ours (NetworKit)": structure.core_numbers},
        "communities": {
            "ours (NetworKit)": lambda a: structure.louvain(a, np.zeros(a.shape[0])),
            "NetworKit's parallel default": lambda a: (
                networkit.community.PLM(in_networkit(a)).run().getPartition().getVector()
            ),
        },
    }
    if importlib.util.find_spec("igraph"):
        import igraph

        def in_igraph(adjacency: sparse.csr_array) -> Any:
            return igraph.Graph(adjacency.shape[0], edges(adjacency))

        found["PageRank"]["igraph"] = lambda a: in_igraph(a).pagerank()
        found["core numbers"]["igraph"] = lambda a: in_igraph(a).coreness()
        found["communities"]["igraph's Leiden"] = lambda a: (
            in_igraph(a).community_leiden("modularity", n_iterations=1).membership
        )
    if importlib.util.find_spec("rustworkx"):
        import rustworkx

        def in_rustworkx(graph: Any, pairs: np.ndarray) -> Any:
            graph.extend_from_edge_list(list(zip(*pairs.T.tolist(), strict=True)))
            return graph

        def pagerank(adjacency: sparse.csr_array) -> list[float]:
            graph = in_rustworkx(rustworkx.PyDiGraph(), np.column_stack(adjacency.tocoo().coords))
            return list(rustworkx.pagerank(graph, tol=1e-6 / adjacency.shape[0], max_iter=200).values())

        found["PageRank"]["rustworkx"] = pagerank
        found["core numbers"]["rustworkx"] = lambda a: [
            core for _, core in sorted(rustworkx.core_number(in_rustworkx(rustworkx.PyGraph(), edges(a))).items())
        ]
    if importlib.util.find_spec("sknetwork"):
        from sknetwork import clustering, ranking, topology

        louvain = clustering.Louvain(modularity="newman", return_probs=False, return_aggregate=False)
        found["PageRank"]["scikit-network"] = lambda a: ranking.PageRank(n_iter=100).fit_predict(sparse.csr_matrix(a))
        found["core numbers"]["scikit-network"] = lambda a: topology.get_core_decomposition(sparse.csr_matrix(a))
        found["communities"]["scikit-network"] = lambda a: louvain.fit_predict(sparse.csr_matrix(a))
    return found


def quality(algorithm: str, adjacency: sparse.csr_array, result: np.ndarray) -> str:
    degree = np.diff(adjacency.indptr)
    if algorithm == "PageRank":
        rank = result / result.mean()
        return f"mean residual {np.abs(0.15 + 0.85 * (adjacency @ (rank / degree)) - rank).mean():.0e}"
    if algorithm == "core numbers":
        return f"sum {result.sum():,.0f}"
    inside = np.mean(np.repeat(result, degree) == result[adjacency.indices])
    return f"modularity {inside - ((np.bincount(result, degree) / adjacency.nnz) ** 2).sum():.4f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--enterprises", type=int, default=1_000_000)
    options = parser.parse_args()
    task = gnn_tax.prepare(Simulated(options.enterprises))
    inputs, day = task.inputs, int(task.splits.test.day[0])
    snapshot = inputs.snapshot(day)
    targets, adjacency = np.flatnonzero(snapshot.exists), TieGraph.of(snapshot).adjacency
    show(f"{machine()}. {len(targets):,} enterprises; {adjacency.shape[0]:,} nodes and {adjacency.nnz // 2:,} edges.")
    seconds, basis = timed(fit_spectral, inputs, inputs.snapshot(int(task.splits.train.day[0])))
    show(f"The spectral basis, once: {seconds:.1f} s")
    for name in BUILT_IN:
        seconds, (columns, _) = timed(find_feature(name, basis).compute, inputs, day, targets)
        show(f"{name}: {len(columns)} columns in {seconds:.1f} s")
    for algorithm, libraries in rivals().items():
        for library, run in libraries.items():
            seconds, result = min((timed(run, adjacency) for _ in range(2)), key=lambda pair: pair[0])
            show(f"{algorithm}, {library}: {seconds:.2f} s; {quality(algorithm, adjacency, np.asarray(result))}")


if __name__ == "__main__":
    main()

"""What a recorded run takes from the trained runs beside it, so that one heading and one set of names fit them all."""

from collections.abc import Hashable, Mapping
from dataclasses import replace

from gnn_tax.report.runs import FlatConfig, ReportedRun


def align_recorded(samples: Mapping[ReportedRun, Hashable]) -> list[ReportedRun]:
    """The runs in `samples`, which has a key for the samples of each, with the settings that a report names them by."""
    trained = [run for run in samples if not run.is_recorded]
    taken = {run.settings["model.name"] for run in trained}
    aligned = []
    for run in samples:
        if run.is_recorded:
            settings = _with_source(run, [other for other in trained if samples[other] == samples[run]])
            if settings["model.name"] in taken:
                settings["model.name"] += " (recorded)"
            run = replace(run, settings=settings)
        aligned.append(run)
    return aligned


def _with_source(run: ReportedRun, peers: list[ReportedRun]) -> FlatConfig:
    """The settings of `run`, with the `data` section of its trained `peers` if they leave no doubt about it."""
    peers = [peer for peer in peers if peer.origin["data"] == run.record["source_fingerprint"]] or peers
    sources = [{key: value for key, value in peer.settings.items() if key.startswith("data.")} for peer in peers]
    return run.settings | (sources[0] if sources and sources.count(sources[0]) == len(sources) else {})

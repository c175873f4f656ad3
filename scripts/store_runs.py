"""Store a tiny run of every model, with its data, for the tests that later versions still open them.

    cd CHECKOUT_OF_THE_RELEASE
    PYTHONPATH=. python scripts/store_runs.py /srv/gnn_tax tests/released/format1.zip

Runs record where their data was, so choose a working folder whose name may be published. It must not exist.
"""

import argparse
import shutil
from pathlib import Path

import gnn_tax
from gnn_tax.sources.folder import Folder
from gnn_tax.sources.simulator import Simulated
from tests.baselines.catalogue import NAMES, build
from tests.toy import toy, with_labels

TINY = {"random_forest": {"trees": 5}, **{name: {"channels": 8} for name in ("sage", "gat", "rgcn", "han", "hgt")}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("archive", type=Path)
    options = parser.parse_args()
    root: Path = options.folder
    root.mkdir(parents=True)

    def written(name: str, frames: dict) -> Folder:
        (folder := root / "data" / name).mkdir(parents=True)
        for table, frame in frames.items():
            frame.to_csv(folder / f"{table}.csv", index=False)
        return Folder(folder)

    frames = toy(200)
    events = written("events", frames)
    for name in NAMES:
        gnn_tax.train(build(name, **TINY.get(name, {})), events, root / "runs" / name, device="cpu")

    # The other ways to get samples and to read data, each of which is stored with a model too.
    labelled = with_labels(frames)
    last = labelled["labels"].drop_duplicates("enterprise_id", keep="last").drop(columns="as_of")
    undated = {name: frames[name] for name in ("enterprises", "links", "history", "macro")} | {"labels": last}
    macro = frames["macro"].assign(published=[f"{year % 2 + 2000}/3/1" for year in frames["macro"]["year"]])
    others = {
        "paper": (events, {"protocol": "paper"}),
        "dated_labels": (written("dated_labels", labelled), {"task": gnn_tax.TaskSettings(horizon="1y")}),
        "undated_labels": (written("undated_labels", undated), {"task": gnn_tax.TaskSettings(as_of="2020-01-01")}),
        "published_attribute": (written("published_attribute", frames | {"macro": macro}), {}),
        "simulated": (Simulated(2000), {}),
    }
    for name, (source, settings) in others.items():
        gnn_tax.train(build("logistic"), source, root / "others" / name, device="cpu", **settings)
    shutil.make_archive(str(options.archive.with_suffix("")), "zip", root)


if __name__ == "__main__":
    main()

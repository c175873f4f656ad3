"""From `protocol=temporal` to `protocol=paper`, one change at a time, with `lightgbm` on a simulated province.

python scripts/protocol_steps.py --enterprises 100000
"""

import argparse
from dataclasses import replace

import numpy as np

import gnn_tax
from gnn_tax.baselines.zheng_li import LightGBM
from gnn_tax.evaluation.metrics import pr_auc, roc_auc
from gnn_tax.graph.timeline import Timeline
from gnn_tax.samples.rows import Samples
from gnn_tax.samples.splits import Splits
from gnn_tax.sources.simulator import Simulated


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--enterprises", type=int, default=100_000)
    timeline = Timeline.from_tables(Simulated(parser.parse_args().enterprises).load())
    temporal, paper = (gnn_tax.prepare(timeline, protocol=name) for name in ("temporal", "paper"))
    parts = [part for _, part in paper.splits.items()]
    rows = Samples(
        *(np.concatenate([getattr(part, name) for part in parts]) for name in ("enterprise", "day", "label"))
    )

    def show(step: str, fitted: gnn_tax.Fitted, task: gnn_tax.Task, test: Samples) -> None:
        scores = fitted.raw_scores(task.inputs, test)
        figures = f"{pr_auc(test.label, scores):.4f} | {test.label.mean():.3f} | {roc_auc(test.label, scores):.4f}"
        print(f"| {step} | {figures} |", flush=True)

    print("| Step | PR-AUC | Chance | ROC-AUC |")
    fitted = gnn_tax.fit(LightGBM(), temporal)
    show("temporal", fitted, temporal, temporal.splits.test)
    show("A test positive counts once per event", fitted, temporal, rows[rows.day == temporal.splits.test.day[0]])

    # The split of each sample's first copy in a shuffled order, so that all copies stay together.
    split = np.repeat(np.arange(3), [len(part) for part in parts])
    order = np.random.default_rng(0).permutation(len(rows))
    key = rows.day.astype(np.int64) << 32 | rows.enterprise
    _, first, sample = np.unique(key[order], return_index=True, return_inverse=True)
    split[order] = split[order][first][sample]
    by_day = np.argsort(key, kind="stable")
    together = replace(paper, splits=Splits(*(rows[by_day[split[by_day] == number]] for number in range(3))))
    for step, task in (("A random split, with copies kept together", together), ("paper", paper)):
        show(step, gnn_tax.fit(LightGBM(), task), task, task.splits.test)


if __name__ == "__main__":
    main()

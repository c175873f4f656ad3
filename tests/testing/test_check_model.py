"""Each check fails on a small model that breaks that promise and no other."""

import io
import json
import pickle
import subprocess
import sys
from dataclasses import dataclass

import joblib
import numpy as np
import pytest
import torch
from scipy.special import expit

from gnn_tax import Model, UserError
from gnn_tax.samples.rows import Rows
from gnn_tax.testing import check_model, model_checks
from gnn_tax.testing.cases import task_of
from gnn_tax.testing.pickles import needs_unpickling
from gnn_tax.testing.promises import PROMISES
from gnn_tax.testing.toy import with_other_future


@dataclass
class Sound(Model):
    """A fixed rule on an attribute and on related enterprises' events, with a weight that the seed decides."""

    scale: float = 1.0

    def fit(self, inputs, train, validation, context):
        self.weight = self.scale + np.random.default_rng(context.seed).random()

    def logits(self, inputs, rows):
        frame = inputs.frame(rows)
        return np.asarray(frame.get("f2_debt", 0) + frame.get("f3_phone_tax_arrears_mean", np.zeros(len(rows))) / 4)

    def score(self, inputs, rows):
        return expit(self.weight * self.logits(inputs, rows))

    def save(self, folder):
        (folder / "weight.json").write_text(json.dumps(self.weight))

    def load(self, folder, device):
        self.weight = json.loads((folder / "weight.json").read_text())


class CountsTheBatch(Sound):
    def logits(self, inputs, rows):
        return super().logits(inputs, rows) + 1 / len(rows)


class ScoresByDay(Sound):
    def score(self, inputs, rows):
        return super().score(inputs, rows[np.argsort(rows.day, kind="stable")])


class OneGraphForAllDates(Sound):
    """Earlier rows then see their own outcomes."""

    def logits(self, inputs, rows):
        return super().logits(inputs, Rows.on(rows.day.max(), rows.enterprise))


class Unseeded(Sound):
    random = np.random.default_rng(0)  # as a library's global generator, it goes on from fit to fit

    def fit(self, inputs, train, validation, context):
        self.weight = 1 + self.random.random()


class Rounds(Sound):
    def save(self, folder):
        (folder / "weight.json").write_text(f"{self.weight:.2f}")


class Pickles(Sound):
    def save(self, folder):
        (folder / "weight.bin").write_bytes(pickle.dumps(self.weight))

    def load(self, folder, device):
        self.weight = pickle.loads((folder / "weight.bin").read_bytes())


class KnowsWhoWillClose(Sound):
    def logits(self, inputs, rows):
        return super().logits(inputs, rows) + 0.01 * (inputs.timeline.closed[rows.enterprise] < rows.day + 30)


class FitsOnEveryLabel(Sound):
    def fit(self, inputs, train, validation, context):
        labels = inputs.timeline.labels
        self.weight = 1.0 if labels is None else 1 + labels["label"].to_numpy().mean()


class ScalesByAllHistory(Sound):
    def fit(self, inputs, train, validation, context):
        self.weight = 1 / inputs.timeline.history["sales"].to_numpy().max()


class ReadsHiddenAttributes(Sound):
    def logits(self, inputs, rows):
        return super().logits(inputs, rows) + 0.01 * inputs.timeline.enterprises["debt"].to_numpy()[rows.enterprise]


class OwnEventsReturn(Sound):
    """Sums the events of a phone's holders, and forgets that the enterprise is one of them."""

    def logits(self, inputs, rows):
        logits = super().logits(inputs, rows).copy()
        for day, positions in rows.by_day():
            snapshot = inputs.snapshot(day)
            if (links := snapshot.links.get("phone")) and (events := snapshot.events.get("tax_arrears")):
                size = len(snapshot.exists)
                at_phone = np.bincount(links.contact, np.bincount(events.enterprise, minlength=size)[links.enterprise])
                returned = np.bincount(links.enterprise, at_phone[links.contact], size)
                logits[positions] += 0.01 * returned[rows.enterprise[positions]]
        return logits


class MemorisesOutcomes(Sound):
    """It looks while it fits, so that changing the future afterwards shows nothing."""

    def fit(self, inputs, train, validation, context):
        super().fit(inputs, train, validation, context)
        events = inputs.timeline.events.get("tax_arrears")
        late = [] if events is None else events["enterprise_id"].to_numpy()[events["date"].to_numpy() >= 18262]
        self.positive_ids = inputs.timeline.ids.take(np.array(late, int)).to_pylist()

    def logits(self, inputs, rows):
        return super().logits(inputs, rows) + np.isin(inputs.timeline.ids.take(rows.enterprise), self.positive_ids)

    def save(self, folder):
        (folder / "state.json").write_text(json.dumps([self.weight, self.positive_ids]))

    def load(self, folder, device):
        self.weight, self.positive_ids = json.loads((folder / "state.json").read_text())


class WrongSign(Sound):
    def logits(self, inputs, rows):
        return super().logits(inputs, rows) - 2 * np.asarray(inputs.attributes(rows).get("f2_debt", 0))


class NoGraph(Sound):
    def logits(self, inputs, rows):
        return np.asarray(inputs.attributes(rows).get("f2_debt", np.zeros(len(rows))))


BREAKS = {
    CountsTheBatch: "independent_rows",
    ScoresByDay: "independent_rows",
    OneGraphForAllDates: "independent_rows",
    Unseeded: "seeded",
    Rounds: "survives_saving",
    Pickles: "no_pickle",
    KnowsWhoWillClose: "ignores_future",
    FitsOnEveryLabel: "fit_ignores_future",
    ScalesByAllHistory: "fit_ignores_future",
    ReadsHiddenAttributes: "obeys_feature_set",
    OwnEventsReturn: "hides_own_events",
    MemorisesOutcomes: "chance_on_noise",
    WrongSign: "learns",
    NoGraph: "learns_from_graph",
}


def test_every_promise_has_a_model_that_breaks_it():
    assert set(BREAKS.values()) == set(PROMISES)


@pytest.mark.parametrize("kind", BREAKS, ids=lambda kind: kind.__name__)
def test_a_broken_promise_is_named_with_its_cause_and_no_other_fails(kind):
    promise = BREAKS[kind]
    with pytest.raises(AssertionError, match=rf"^{kind.__name__} breaks {promise}\[") as caught:
        check_model(kind(), skip=set(PROMISES) - {promise})
    assert f"Likely cause: {PROMISES[promise].cause}" in str(caught.value)
    check_model(kind(), skip=promise)


def test_a_sound_model_passes_though_its_class_is_local_and_is_left_unfitted(capfd):
    class Local(Sound):
        pass

    model = Local(scale=2.0)
    assert check_model(model) is None
    assert vars(model) == {"scale": 2.0}
    assert capfd.readouterr() == ("", "")


def test_the_other_future_has_every_test_label_flipped():
    test, other = task_of("labels").splits.test, task_of("labels", with_other_future).splits.test
    np.testing.assert_array_equal(other.label, 1 - test.label)


def test_a_brief_model_stands_in_only_where_nothing_is_learned():
    fits = model_checks(Sound(scale=10.0), brief=Sound(scale=20.0))[0].fits
    assert [fits.fitted(case).model.scale for case in ("attribute", "graph", "noise", "labels")] == [10, 10, 10, 20]


def test_an_error_of_the_model_names_the_check_and_a_single_check_can_be_left_out():
    class NeedsDebt(Sound):
        def logits(self, inputs, rows):
            return inputs.attributes(rows)["f2_debt"].to_numpy()

    others = set(PROMISES) - {"obeys_feature_set"}
    with pytest.raises(AssertionError, match=r"(?s)fails obeys_feature_set\[f3\].*KeyError: 'f2_debt'") as caught:
        check_model(NeedsDebt(), skip=others)
    assert isinstance(caught.value.__cause__, KeyError)
    check_model(NeedsDebt(), skip=[*others, "obeys_feature_set[f3]", "obeys_feature_set[f1_f3]"])


def test_wrong_arguments_are_refused():
    with pytest.raises(UserError, match="an instance"):
        check_model(Sound)
    with pytest.raises(UserError, match=r"skip names graph, which is no promise.*learns_from_graph"):
        check_model(Sound(), skip=["graph"])


def test_it_needs_neither_pytest_nor_torch():
    script = "import sys, gnn_tax; gnn_tax.testing.check_model; assert not {'pytest', 'torch'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("name", "write", "is_pickle"),
    [
        ("a.pth", lambda file: torch.save(torch.nn.Linear(1, 1).state_dict(), file), False),
        ("a.pth", lambda file: torch.save(torch.nn.Linear(1, 1), file), True),
        ("a.npz", lambda file: np.savez(file, a=np.ones(2)), False),
        ("a.npz", lambda file: np.savez(file, a=np.array([{}])), True),
        ("a.joblib", lambda file: joblib.dump({}, file, compress=3), True),
        ("a.safetensors", lambda file: file.write((640).to_bytes(8, "little")), False),
    ],
)
def test_a_pickle_is_found_inside_other_formats(name, write, is_pickle):
    write(file := io.BytesIO())
    assert needs_unpickling(name, file.getvalue()) == is_pickle

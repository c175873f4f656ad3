from collections import Counter, defaultdict
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from gnn_tax.api import Context, FeatureSet, Fitted, TaskSettings, fit, prepare
from gnn_tax.baselines.strong import model as strong_model
from gnn_tax.baselines.strong.design import DesignEncoder
from gnn_tax.baselines.strong.features import StrongFeatures
from gnn_tax.baselines.strong.sampling import importance_sample
from gnn_tax.evaluation.metrics import roc_auc
from gnn_tax.features import events
from gnn_tax.ops.tensor.decay import HALF_LIVES
from gnn_tax.tables.build import make_tables
from scripts import shapes
from tests.baselines.catalogue import build
from tests.toy import TEST_DATE, toy, with_labels

SMALL = 8
SETTINGS = {"small_contact": SMALL, "attributes_per_tie": 16, "shared_categories": 4}


def with_owners(frames):
    """Some enterprises that share a phone also share a legal person."""
    phones = frames["links"].query("kind == 'phone'").iloc[::3]
    return frames | {
        "links": pd.concat([frames["links"], phones.assign(kind="legal_person", value="o" + phones["value"])])
    }


@pytest.fixture(scope="module")
def case():
    task = prepare(make_tables(**with_owners(toy(240))))
    rows = task.splits.test
    frame = StrongFeatures.fit(task.inputs, task.splits.train, **SETTINGS).frame(task.inputs, rows.rows)
    snapshot = task.inputs.snapshot(int(rows.day[0]))
    decayed, holders = defaultdict(float), defaultdict(set)
    for firm, age in zip(snapshot.events["tax_arrears"].enterprise, snapshot.events["tax_arrears"].age, strict=True):
        decayed[firm] += 0.5 ** (age / 180)
    for kind, links in snapshot.links.items():
        for firm, contact in zip(links.enterprise, links.contact, strict=True):
            holders[kind, contact].add(firm)

    def check(column, of_firm):
        expected = [of_firm(firm) for firm in rows.enterprise]
        assert np.nanmax(expected) > 0
        np.testing.assert_allclose(frame[f"f3_{column}"], expected, atol=2e-3)

    check.industry = task.inputs.timeline.enterprises["industry"].to_pylist()
    return check, snapshot, decayed, holders


def others(holders, firm, kind=None):
    return [held - {firm} for (of, _), held in holders.items() if firm in held and len(held) > 1 and kind in (of, None)]


def test_own_columns_equal_a_plain_count(case):
    check, snapshot, decayed, _ = case
    arrears, broken = snapshot.events["tax_arrears"], snapshot.events["trust_breaking"]
    check("own_tax_arrears_decay180", lambda firm: decayed[firm])
    check("own_tax_arrears_days_since_last", lambda firm: min(arrears.age[arrears.enterprise == firm], default=np.nan))
    everyone = np.r_[arrears.enterprise, broken.enterprise]
    check(
        "own_trust_breaking_count_share", lambda f: (broken.enterprise == f).sum() / ((everyone == f).sum() or np.nan)
    )


def test_contact_columns_equal_a_plain_count(case):
    check, _, decayed, holders = case

    def sums(firm):
        return [(sum(decayed[other] for other in group), len(group)) for group in others(holders, firm, "email")]

    def large_mean(firm):
        large = [pair for pair in sums(firm) if pair[1] >= SMALL]
        return sum(total for total, _ in large) / (sum(size for _, size in large) or np.nan)

    check("email_largest", lambda firm: max((size for _, size in sums(firm)), default=0))
    check("email_small_sum_tax_arrears_decay180", lambda f: sum(total for total, size in sums(f) if size < SMALL))
    check("email_discounted_tax_arrears_decay180", lambda firm: sum(total / size for total, size in sums(firm)))
    check("email_max_mean_tax_arrears_decay180", lambda f: max((total / size for total, size in sums(f)), default=0))
    check("email_large_mean_tax_arrears_decay180", large_mean)


def test_like_holders_are_those_of_the_same_category(case):
    check, _, decayed, holders = case

    def alike(firm):
        industry = check.industry
        met = [other for group in others(holders, firm, "phone") for other in group]
        return [other for other in met if industry[firm] is not None and industry[other] == industry[firm]]

    check("phone_same_f2_industry_related", lambda firm: len(alike(firm)))
    check("phone_same_f2_industry_sum_tax_arrears_decay180", lambda firm: sum(decayed[other] for other in alike(firm)))


def test_a_confirmed_tie_needs_a_second_contact(case):
    check, _, decayed, holders = case

    def confirmed(firm):
        mine = {key: held for key, held in holders.items() if firm in held}
        both = [mine[one] & mine[two] for one in mine for two in mine if one != two and one[0] == "legal_person"]
        return max((sum(decayed[other] for other in held - {firm}) for held in both), default=0)

    check("legal_person_confirmed_max_sum_tax_arrears_decay180", confirmed)


def test_relations_and_second_hops_equal_a_plain_count(case):
    check, snapshot, decayed, holders = case
    owns = snapshot.relations["owns"]
    edges = list(zip(owns.source, owns.target, owns.weight, strict=True))

    def close(firm):
        ties = Counter(other for group in others(holders, firm) if len(group) < SMALL for other in group)
        return ties + Counter(b if a == firm else a for a, b, _ in edges if firm in (a, b))

    check("owns_out_weighted_tax_arrears_decay180", lambda firm: sum(w * decayed[b] for a, b, w in edges if a == firm))
    check("owns_in_sum_tax_arrears_decay180", lambda firm: sum(decayed[a] for a, b, _ in edges if b == firm))
    check("close_max_tax_arrears_decay180", lambda firm: max((decayed[other] for other in close(firm)), default=0))
    check("close_several_sum_tax_arrears_decay180", lambda f: sum(decayed[o] for o, n in close(f).items() if n > 1))
    check(
        "second_hop_sum_tax_arrears_decay180",
        lambda firm: sum(decayed[far] for near in close(firm) for far in close(near) if far != firm),
    )


def test_no_bit_of_any_column_depends_on_own_events_or_labels():
    frames = with_labels(with_owners(toy(160, signal="graph")))
    settings = {"features": FeatureSet(own_events=False), "task": TaskSettings(horizon="1y")}
    task = prepare(make_tables(**frames), **settings)
    features, rows = StrongFeatures.fit(task.inputs, task.splits.train, **SETTINGS), task.splits.test.rows
    before = features.frame(task.inputs, rows)
    for position in np.argsort(-before["f3_close_ties"].to_numpy())[:5]:
        firm = task.inputs.timeline.ids[rows.enterprise[position]].as_py()
        added = frames["events"].head(7).assign(enterprise_id=firm, date=TEST_DATE - pd.Timedelta(days=11))
        labels = frames["labels"].assign(label=frames["labels"]["label"] ^ (frames["labels"]["enterprise_id"] == firm))
        changed = frames | {"events": pd.concat([frames["events"], added]), "labels": labels}
        after = features.frame(prepare(make_tables(**changed), **settings).inputs, rows)
        pd.testing.assert_frame_equal(after.iloc[[position]], before.iloc[[position]], check_exact=True)
        assert not after.equals(before)


def test_columns_whose_names_come_out_alike_are_numbered():
    frames = toy(160)
    links = frames["links"]
    task = prepare(make_tables(**frames | {"links": links.assign(kind=links["kind"].replace("phone", "close"))}))
    frame = StrongFeatures.fit(task.inputs, task.splits.train, **SETTINGS).frame(task.inputs, task.splits.test.rows)
    assert frame.columns.is_unique
    assert {"f3_close_related", "f3_close_related (2)"} <= set(frame)


def test_it_has_the_half_lives_of_the_gnns():
    assert set(HALF_LIVES) <= {np.inf, *events.HALF_LIVES}


def test_a_training_row_does_not_see_its_label_in_its_category_rate():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"street": pd.Categorical(random.integers(0, 1000, 3000).astype(str))})
    labels = (random.random(3000) < 0.3).astype(int)
    design, matrix = DesignEncoder.fit_transform(frame, labels, np.ones(3000), np.arange(3000), 0)
    assert roc_auc(labels, matrix[:, 1]) < 0.54 < 0.7 < roc_auc(labels, design.matrix(frame)[:, 1])


def test_sampled_negatives_stand_for_all_of_them():
    task = prepare(make_tables(**toy(2000)))
    train = task.splits.train
    kept, weights = importance_sample(task.inputs, train, 2000, 0)
    assert kept.label.sum() == train.label.sum()
    assert (kept.label == 0).sum() == pytest.approx(2000, rel=0.06)
    assert weights[kept.label == 0].sum() == pytest.approx((train.label == 0).sum(), rel=0.06)
    assert (weights[kept.label == 1] == 1).all()


@pytest.mark.parametrize(("max_negatives", "max_trees"), [(300, 5), (None, 5000)])
def test_caps_are_recorded_only_when_they_bite_and_contributions_add_up(max_negatives, max_trees):
    task, context = prepare(make_tables(**toy(300))), Context()
    model = build("lightgbm_strong", members=4, max_negatives=max_negatives, max_trees=max_trees, patience=20)
    scores = fit(model, task, context).validation_scores
    caps = {name: value for name, value in context.facts.items() if name.endswith("_cap")}
    assert caps == ({"negatives_cap": 300, "trees_cap": 5} if max_negatives else {})
    values, base = model.contributions(model.frame(task.inputs, task.splits.validation.rows))
    np.testing.assert_allclose(values.sum(axis=1) + base, logit(scores), atol=1e-8)
    assert values.abs().mean().idxmax() == "f2_debt"


def test_the_seed_picks_the_rows_that_place_the_bins(monkeypatch):
    monkeypatch.setattr(strong_model, "parameters", partial(strong_model.parameters, bin_construct_sample_cnt=100))
    task = prepare(make_tables(**toy()), "f1_f2")
    fits = [fit(build("lightgbm_strong", members=1, max_trees=2), task, Context(seed)) for seed in (0, 0, 1)]
    debt = f"Column_{fits[0].model.state.design.ordinal.columns.index('f2_debt')}"
    first, again, other = (fitted.model.boosters[0].dump_model()["feature_infos"][debt] for fitted in fits)
    assert first == again != other


def test_on_large_data_screened_trees_give_the_same_scores_in_the_fit_after_it_and_once_loaded(monkeypatch, tmp_path):
    monkeypatch.setattr(strong_model, "_PLENTY", 10)
    monkeypatch.setattr(strong_model, "_BATCH", 100)
    task, context = prepare(make_tables(**toy(400))), Context()
    model, validation = build("lightgbm_strong", members=4, max_columns=20, max_trees=40), task.splits.validation
    fitted = fit(model, task, context)
    assert context.facts["columns_cap"] == 20 and {booster.num_feature() for booster in model.boosters} == {20}
    assert "f2_debt" in np.array([*model.state.design.ordinal.columns, *"abc"])[model.state.screened]
    fitted.save(tmp_path)
    for one in (fitted, Fitted.load(tmp_path)):
        np.testing.assert_allclose(one.raw_scores(task.inputs, validation), fitted.validation_scores, atol=1e-9)
    values, base = model.contributions(model.frame(task.inputs, validation.rows))
    np.testing.assert_allclose(values.sum(axis=1) + base, logit(fitted.validation_scores), atol=1e-8)


def test_its_own_columns_grow_linearly_with_the_kinds_and_every_tie_keeps_the_target():
    def columns(kinds):
        task = prepare(make_tables(**shapes.make("kinds", kinds, 300)))
        features = StrongFeatures.fit(task.inputs, task.splits.train, **SETTINGS)
        return set(features.frame(task.inputs, task.splits.test.rows)) - set(task.inputs.f3_names)

    few, many = columns(15), columns(30)
    assert len(many) < 2 * len(few)
    assert {"f3_link28_sum_tax_arrears_decay180", *(f"f3_close_sum_event{n}_decay180" for n in range(29))} <= many

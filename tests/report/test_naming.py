from gnn_tax.report.naming import format_name, name_configs, natural_sort_key


def names_of(*configs, defaults=()):
    configs = [{"model.name": "contagion", "data.name": "tables", **one} for one in configs]
    names, shared_settings = name_configs(configs, [dict(defaults)] * len(configs))
    return [format_name(name, set().union(*names)) for name in names], shared_settings


def test_a_models_own_defaults_are_not_in_its_name():
    names, _ = names_of({"model.channels": "16"}, {"model.name": "sage", "model.channels": "64", "model.layers": "3"})
    assert names == ["contagion", "sage"]


def test_a_grid_names_every_value():
    names, _ = names_of(*({"model.channels": width, "data.seed": seed} for width in "48" for seed in "01"))
    assert names[0] == "contagion, channels=4, data.seed=0"
    assert len(set(names)) == 4


def test_an_ablation_names_what_it_changes_and_the_rest_is_stated_once():
    base = {"features.own_events": "true", "features.links": "null"}
    names, shared_settings = names_of(
        base, base | {"features.own_events": "false"}, base | {"features.links": "[phone]"}
    )
    assert names == ["contagion", "contagion, own_events=false", "contagion, links=[phone]"]
    assert shared_settings == ["features.own_events=true"]


def test_an_option_of_two_groups_keeps_its_group():
    base = {"features.steps": "6", "model.steps": "6"}
    names, _ = names_of(base, base | {"features.steps": "3"}, base | {"model.steps": "3"})
    assert names == ["contagion", "contagion, features.steps=3", "contagion, model.steps=3"]


def test_a_changed_model_never_passes_for_the_plain_one():
    defaults = {"model.steps": "600"}
    short = ({"model.steps": steps, "model.channels": width} for steps, width in (("5", "1"), ("5", "2"), ("600", "3")))
    assert all("steps=" in name for name in names_of(*short, defaults=defaults)[0])
    assert names_of({"model.steps": "5"}, {"model.name": "sage"}, defaults=defaults)[0] == [
        "contagion, steps=5",
        "sage",
    ]
    assert names_of({"model.steps": "5"}, defaults=defaults) == (["contagion"], ["model.steps=5 for contagion"])


def test_numbers_sort_by_size():
    assert sorted(["c=16", "c=8", "c=1e-05"], key=natural_sort_key) == ["c=1e-05", "c=8", "c=16"]

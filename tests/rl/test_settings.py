import pytest

from metavqc import UserError
from metavqc.params import read_params
from metavqc.schema import merge, nest
from metavqc.studies.rl.settings import Config, Section

PAPER = "presets.paper"


def section(**changes):
    return Section.parse(merge(read_params(None)["rl"], nest(changes)), "rl")


def test_the_paper_study_has_70_runs_with_table_1():
    runs = section(run=["Paper"]).runs()
    assert len(runs) == 7 * 2 * 5
    swarms = [run.settings for run in runs if run.optimizer == "pso" and run.seed == 0]
    assert [(s["inertia"], s["cognitive"], s["social"]) for s in swarms] == [
        (0.9, 1, 2),
        (0.4, 1, 1.5),
    ]
    assert {run.steps for run in runs} == {9_000_000, 5_000_000}
    assert Config.parse(runs[0].model_dump(mode="json")) == runs[0]


def test_one_optimizers_setting_changes_only_its_runs():
    changed = section(**{f"{PAPER}.defaults.settings.ga.parents": 5}).runs()
    differing = [new for new, old in zip(changed, section().runs(), strict=True) if new != old]
    assert {(run.preset, run.optimizer) for run in differing} == {("paper", "ga")}


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("seed", [1], r"rl: unknown key 'seed' \(did you mean 'seeds'\?\); valid choices: seeds"),
        ("seeds", [1, 1], "rl.seeds: 1 is listed twice"),
        ("run", ["papr"], "rl.run: unknown preset 'papr'"),
        (f"{PAPER}.optimizers", ["pzo"], f"rl.{PAPER}.optimizers: unknown optimizer.*sa, pso"),
        (f"{PAPER}.base", "paper", "based on"),
        (f"{PAPER}.defaults.policy.layer", 1, f"rl.{PAPER}.defaults.policy: unknown key 'layer'"),
        (f"{PAPER}.defaults.settings.pso.population", -5, "settings.pso.population: should be"),
        (f"{PAPER}.defaults.settings.spo", {}, "settings.spo: unknown optimizer"),
        (
            f"{PAPER}.environments.Acrobot-v1.settings.ga.parent",
            1,
            "Acrobot-v1.settings.ga: unknown",
        ),
    ],
)
def test_a_fault_names_its_key_and_the_valid_choices(key, value, message):
    with pytest.raises(UserError, match=message):
        section(**{key: value}).runs()

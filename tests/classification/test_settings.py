import copy
from collections import Counter

import pytest

from metavqc.errors import UserError
from metavqc.params import read_params
from metavqc.schema import merge, nest
from metavqc.studies.classification.settings import Config, Section

PARAMS = read_params(None)["classification"]


def runs(changes, present=("wdbc",)):
    return Section.parse(merge(copy.deepcopy(PARAMS), nest(changes)), "classification").runs(
        present
    )


def test_the_plan_has_each_seed_of_a_circuit_and_one_of_a_control(section):
    planned = section.runs(["wdbc"])
    cells = Counter((run.preset, run.method, run.reading) for run in planned)
    assert cells["paper", "pso-80", None] == cells["paper", "pso-80", "equal bins"] == 5
    assert cells["paper", "svc", None] == 1
    assert {run.data.name for run in planned} == {"wdbc"}
    assert all(Config.parse(run.model_dump(mode="json")) == run for run in planned)


def test_hidden_sets_go_by_the_names_that_the_report_uses():
    changes = {"datasets": ["breast", "own/scans.npz"], "hide_images": ["own/scans.npz"]}
    assert Section.parse(PARAMS | changes).hide_images == ["scans"]


def test_each_reading_changes_the_run(section):
    first = [run for run in section.runs(["wdbc"]) if (run.method, run.seed) == ("pso-80", 0)]
    settings = {run.model_dump_json(exclude={"reading"}) for run in first}
    assert len(settings) == len(section.readings) + 1


def test_a_setting_changes_only_the_runs_that_use_it():
    before = runs({})
    after = runs({"presets.paper.optimizers.adam.epochs": 7, "presets.tuned.circuit.layers": 2})
    changed = {(a.preset, a.method) for a, b in zip(before, after, strict=True) if a != b}
    assert {method for preset, method in changed if preset == "paper"} == {"adam"}
    assert ("tuned", "cma") in changed and ("tuned", "svc") not in changed


@pytest.mark.parametrize(
    ("preset", "optimizer", "changes", "method"),
    [
        ("paper", None, {}, "pso-80"),
        ("Paper", "PSO", {"search.gates": 10}, "pso-40"),
        ("paper", "ga", {}, "ga-80"),
        ("paper", "random", {"search.gates": 5}, "random-20"),
        ("paper", "pso-40", {}, "pso-40"),
        ("paper", "Adam", {}, "adam"),
        ("tuned", "adam", {}, "adam"),
        ("tuned", "svc", {}, "svc"),
        ("tuned", None, {"search.gates": 10}, "pso-40-refined"),
        ("tuned", "random", {"search.gates": 10}, "random-40-refined"),
    ],
)
def test_options_pick_and_name_the_method(section, preset, optimizer, changes, method):
    assert section.resolve(preset, "wdbc", optimizer, 0, nest(changes)).method == method


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"presets.paper.fitnes": "accuracy"}, "presets.paper: unknown key 'fitnes'.*'fitness'"),
        ({"presets.paper.methods.pso-40.optimizer": "psso"}, "pso-40.optimizer: unknown.*'pso'"),
        ({"presets.paper.optimizers.pso.population": -1}, "paper.optimizers.pso.population: "),
        ({"presets.paper.methods.svc.settings.gamma": 1}, "svc.settings: unknown key 'gamma'"),
        ({"presets.paper.circuit.ansatz": "rings"}, "circuit.ansatz: unknown.*'ring'"),
        ({"presets.paper.circuit.qubits": 99}, "circuit.qubits: .* 24"),
        ({"presets.paper.circuit.features": 3}, "data.features"),
        ({"presets.paper.readout": 8}, "readout should be a qubit from 0 to 7"),
        ({"presets.paper.methods.adam.search": {}}, "adam.*cannot search for gates"),
        ({"presets.paper.output_scale": 2}, "trained by `refine`"),
        ({"readings.odd.search.mapping": "floor"}, "readings.odd.search.mapping: .*'bins'"),
        ({"datasets": ["wdbc", "WDBC"]}, "datasets.1: 'wdbc' is listed twice"),
        ({"hide_images": ["scans"]}, "hide_images: unknown data set 'scans'"),
        ({"datasets": ["brest"]}, "datasets.0.dataset: unknown data set"),
    ],
)
def test_a_fault_is_named_by_its_key_even_with_no_data(changes, message):
    with pytest.raises(UserError, match=f"^classification.*{message}"):
        runs(changes, present=[])

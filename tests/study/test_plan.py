"""Which outputs get a new name, and so are made again, after each kind of change."""

import json
import shutil
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"
NAMES = """python -c '
import json
from metavqc.pipeline.plan import Plan
print(json.dumps(list(Plan().jobs.by_name)))'"""

RL_REPORT = {"rl_runs", "rl_verdicts", "rl_report", "page"}
CLASSIFICATION_REPORT = {f"classification_{part}" for part in ("runs", "verdicts", "report")}
CLASSIFICATION_REPORT |= {"page"}
EMULATION = {"paper_wdbc_pso-8_seed0", "hardware_runs", "hardware_report"}  # as its classifier


def watch(study):
    """Returns a function that gives the labels of the jobs that are new since its last call."""
    known = set(json.loads(study.run(NAMES)))

    def new():
        names = set(json.loads(study.run(NAMES))) - known
        known.update(names)
        return {name.rpartition("-")[0] for name in names}

    return new


def test_changes_to_settings_code_and_libraries(make_study):
    study = make_study()
    new, package = watch(study), study.package
    pso, ga = "paper_CartPole-v1_pso_seed0", "paper_CartPole-v1_ga_seed0"
    search, majority = "paper_wdbc_pso-8_seed0", "paper_wdbc_majority_seed0"

    for path in [package / "cli/rl.py", package / "optimizers/sa.py"]:
        study.append(path)
    for path in [study / "params.yaml", package / "errors.py"]:
        study.append(path, "\n# a comment\n")
    assert new() == set()

    study.params(lambda p: p["rl"]["presets"]["paper"]["defaults"]["settings"]["ga"].clear())
    assert new() == {ga, *RL_REPORT}

    study.append(package / "optimizers/ga.py")
    assert new() == {ga, *RL_REPORT}

    study.append(package / "report/rl/chapter.py")
    assert new() == {"rl_report", "page"}

    study.append(package / "report/page.html", "<!-- edited -->")
    assert new() == {"page"}

    study.append(package / "studies/rl/prepare.py")
    assert new() - EMULATION == {"CartPole-v1", pso, ga, *RL_REPORT}

    study.append(package / "studies/classification/train.py")
    assert new() == {majority, *EMULATION, *CLASSIFICATION_REPORT}

    study.append(package / "studies/hardware/study.py")
    assert new() == {*EMULATION, "page"}

    study.install("matplotlib", "99")
    assert new() == {"rl_report", "classification_report", "hardware_report", "page"}

    study.install("numba", "99")
    assert new() >= {pso, ga, search}


def test_changes_to_plugins_and_data_files(make_study):
    study = make_study("rl", "classification")
    for name in ("optimizer", "circuit", "environment"):
        shutil.copy(EXAMPLES / f"my_{name}.py", study / f"{name}.py")
    study.append(study / "optimizer.py", "\nimport helper\n")
    (study / "helper.py").touch()
    for name in ("a.csv", "b.csv"):
        (study / name).write_text("x,y,label\n1,2,yes\n")

    def plug_in(params):
        params["rl"]["environments"].append("environment:Corridor")
        preset = params["rl"]["presets"]["paper"]
        preset["optimizers"] = ["pso", "optimizer:MyOptimizer"]
        own = {"policy": {"encoding": "angle", "circuit": "circuit:circuit"}}
        preset["environments"] = {"CartPole-v1": own}
        params["classification"]["datasets"] = ["a.csv", "b.csv"]

    study.params(plug_in)
    new = watch(study)
    cartpole, corridor = environments = "CartPole-v1", "environment-Corridor"
    optimizers = "pso", "optimizer-MyOptimizer"

    def runs(environments, optimizers):
        return {f"paper_{e}_{o}_seed0" for e in environments for o in optimizers} | RL_REPORT

    study.append(study / "helper.py")
    assert new() == runs(environments, optimizers[1:])

    study.append(study / "circuit.py")
    assert new() == {cartpole, *runs([cartpole], optimizers)}

    study.append(study / "environment.py")
    assert new() == {corridor, *runs([corridor], optimizers)}

    study.append(study / "b.csv", "3,4,no\n")
    assert new() == {"b", "paper_b_pso-8_seed0", "paper_b_majority_seed0", *CLASSIFICATION_REPORT}

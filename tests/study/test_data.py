"""No command loses a user's file, and git is never given a sample."""

import numpy as np


def table(rows, seed):
    points = np.random.default_rng(seed).normal(size=(rows, 2))
    return "x,y,label\n" + "".join(f"{x},{y},{x > 0}\n" for x, y in points)


def samples(study, revision=""):
    """How many training samples each data set had."""
    if revision:
        revision = study.run(
            f"git for-each-ref --format='%(objectname)' 'refs/exps/**/{revision}'"
        ).strip()
    text = study.run(f"git show {revision}:reports/classification/runs.csv")
    header, *rows = (line.split(",") for line in text.splitlines())
    return {row[header.index("dataset")]: int(row[header.index("train_samples")]) for row in rows}


def test_a_linked_data_folder_is_named_with_the_remedy(make_study, tmp_path):
    study = make_study("hardware")
    (study / "data").rename(tmp_path / "disk")
    (study / "data").symlink_to(tmp_path / "disk")
    assert "data is a link to" in study.fails("dvc repro")


def test_data_and_runs_survive_experiments_and_reach_a_clone_but_not_git(make_study):
    study = make_study("classification")
    files = {"data/raw/patients.csv": table(50, 0), "notes/ward 1.txt": table(50, 1)}
    own = {"reports/paper.tex": "mine", "logs/all.log": "mine"}

    def write(contents):
        for name, text in contents.items():
            (study / name).parent.mkdir(parents=True, exist_ok=True)
            (study / name).write_text(text)

    def use(params):
        section = params["classification"]
        section["datasets"] = [{"dataset": name, "label": "label"} for name in files]
        section["presets"]["paper"]["methods"] = {"majority": {"control": "majority"}}

    write(files | own)
    study.params(use)
    study.run("git add -A && dvc remote add -d store ../remote")
    assert "patients" not in study.run("git ls-files")
    assert "from git to DVC" in study.run("dvc repro")
    study.run("git add -A && git commit -qm first")
    assert samples(study) == {"patients": 30, "ward 1": 30}

    files |= {"data/raw/patients.csv": table(100, 0), "data/raw/more.csv": table(75, 2)}
    own["reports/classification/figures/mine.svg"] = "mine"
    write(files | own)
    study.params(use)
    study.run("dvc exp run --temp --name aside classification")
    assert samples(study, "aside") == {"patients": 60, "ward 1": 30, "more": 45}

    study.run("snakemake classification")
    made = {path: path.read_bytes() for path in study.folder.glob("data/runs/*/*/times.json")}
    assert study.jobs("dvc exp run") == {"page page"}
    assert all(path.read_bytes() == made[path] for path in made)
    assert all((study / name).read_text() == text for name, text in (files | own).items())

    study.run("git add -A && git commit -qm second && dvc push && git clone -q . ../clone")
    for text in files.values():
        assert not study.run(f"git log --all --oneline -S'{text.splitlines()[1]}'")
    clone = study.beside("clone")
    assert (clone / "data/raw").is_dir()
    clone.run("dvc pull")
    assert all((clone / name).read_text() == text for name, text in files.items())
    assert not clone.jobs("snakemake -n")

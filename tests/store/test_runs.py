import json

import numpy as np
import pytest

from metavqc import UserError
from metavqc.store.files import read_arrays
from metavqc.store.journal import Journal, discard
from metavqc.store.runs import Run, read_run, write_run

RUN = Run({"config": {}, "held_out": 0.1}, {"best": [0.1, 1 / 3]}, {"champion": {"w": np.ones(2)}})


def test_a_run_reads_back_whole(tmp_path):
    write_run(tmp_path, RUN)
    run = read_run(tmp_path)
    assert (run.record["format"], run.record["held_out"], run.curve) == (2, 0.1, RUN.curve)
    assert run.arrays["champion"]["w"].tolist() == [1, 1]
    write_run(tmp_path, Run({"config": {}}))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run.json", "times.json"]


@pytest.mark.parametrize("name", ["run.json", "curve.csv", "champion.npz", "times.json"])
def test_damage_is_named(tmp_path, name):
    write_run(tmp_path, RUN)
    content = (tmp_path / name).read_bytes()
    edited = content.replace(b"0.1", b"0.2")
    (tmp_path / name).write_bytes(edited if edited != content else content[:-2])
    with pytest.raises(UserError, match=f"{name} is damaged"):
        read_run(tmp_path)


def test_a_later_format_and_a_pickle_are_refused(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(UserError, match=r"format 99.*upgrade"):
        read_run(tmp_path)
    np.savez(tmp_path / "objects.npz", a=np.array([{}]))
    with pytest.raises(UserError, match="not a readable npz"):
        read_arrays(tmp_path / "objects.npz")


def test_a_journal_replays_only_its_own_run(tmp_path):
    def second_result(identity, first, second, key=1):
        journal = Journal(tmp_path, identity, interval=0)
        journal.results((0, 0), 0, 1, np.full, (1, 1), first)
        return journal.results((1, key), 0, 1, np.full, (1, 1), second).item()

    assert second_result("a", 1.0, 2.0) == second_result("a", 1.0, 3.0) == 2
    assert second_result("b", 1.0, 4.0) == 4
    assert second_result("a", 1.0, 5.0, key=2) == 5
    assert second_result("a", 0.0, 6.0) == second_result("a", 0.0, 7.0) == 6
    (tmp_path / "notes.npz").touch()
    discard(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.npz"]

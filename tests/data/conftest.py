import numpy as np
import pytest


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty home, so that no test sees or creates the real ~/.medmnist."""
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    return folder


@pytest.fixture
def write_npz(tmp_path):
    """Writes a small file with MedMNIST's keys and layout. A change of None drops that key."""

    def write(name="own", classes=2, shape=(28, 28), findings=0, **changes):
        rng = np.random.default_rng(0)
        arrays = {}
        for split, count in ("train", 44), ("val", 22), ("test", 33):
            arrays[f"{split}_images"] = rng.integers(0, 256, (count, *shape), dtype=np.uint8)
            labels = np.arange(count)[:, None] % classes
            labels = rng.random((count, findings)) < 0.05 if findings else labels
            arrays[f"{split}_labels"] = labels.astype(np.uint8)
        path = tmp_path / f"{name}.npz"
        np.savez(path, **{k: v for k, v in (arrays | changes).items() if v is not None})
        return path

    return write

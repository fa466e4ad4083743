"""`metavqc predict` and `metavqc export`, for classifiers and policies alike."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from metavqc.cli.classify import DataFolder
from metavqc.errors import UserError
from metavqc.layout import RAW

if TYPE_CHECKING:
    import cirq
    import numpy as np

RunFolder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a finished run.")]
_SAMPLES = (
    "A CSV, npy or npz file of samples or observations, or a data set's name for its test split."
)


def predict(
    folder: RunFolder,
    source: Annotated[str, typer.Argument(metavar="NAME|FILE", help=_SAMPLES)],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the CSV here, not to the console.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Of a policy's draws.")] = 0,
    raw: DataFolder = RAW,
) -> None:
    """Write a CSV of a classifier's predictions or a policy's actions."""

    from metavqc.report.tables import csv_bytes
    from metavqc.store.files import write_bytes

    if out and out.suffix.lower() != ".csv":
        raise UserError(f"--out should end in .csv, not {out.name!r}")
    _refuse_overwrite(out, folder, source)
    model, config = _load(folder)
    samples = _samples(source, model, config, raw)
    rows = _predictions(model, samples) if "data" in config else _actions(model, samples, seed)
    content = csv_bytes(rows[0], rows[1:])
    if out is None:
        typer.echo(content, nl=False)
    else:
        write_bytes(out, content)
        print(f"wrote {len(rows) - 1:,} rows to {out}")


def export(
    folder: RunFolder,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="A .json file for Cirq, or .qasm for OpenQASM 2.")
    ],
    source: Annotated[
        str | None, typer.Option("--sample", metavar="NAME|FILE", help=_SAMPLES)
    ] = None,
    row: Annotated[int, typer.Option(metavar="N", min=0, help="Which sample, from 0.")] = 0,
    symbolic: Annotated[
        bool, typer.Option("--symbolic", help="Keep a classifier's features as symbols; JSON only.")
    ] = False,
    raw: DataFolder = RAW,
) -> None:
    """Write a run's circuit, bound to one sample, as Cirq JSON or OpenQASM."""
    kind = out.suffix.lower()
    if kind not in (".json", ".qasm"):
        raise UserError(f"--out should end in .json (Cirq) or .qasm (OpenQASM), not {out.name!r}")
    _refuse_overwrite(out, folder, source)
    model, config = _load(folder)
    if symbolic and (kind != ".json" or source or "data" not in config):
        raise UserError("--symbolic writes a classifier to a .json file, and takes no --sample")
    observables = model.observables

    import cirq

    from metavqc.store.files import read_arrays, write_bytes

    if symbolic:
        circuit, what = model.program.to_cirq(), "with the features as symbols x0, x1, ..."
    elif source:
        samples, what = _samples(source, model, config, raw), f"bound to sample {row} of {source}"
        if "data" in config:
            circuit = model.program.to_cirq(x=_row(model.encode(samples), row))
        else:
            circuit = model.circuit(_row(samples, row))
    elif "data" in config:
        features = _row(read_arrays(folder / "predictions.npz")["sample_x"], row)
        circuit, what = model.program.to_cirq(x=features), f"bound to stored test sample {row}"
    else:
        with model.make_env() as environment:
            circuit = model.circuit(environment.reset(seed=row)[0])
        what = f"bound to the first observation after reset(seed={row})"
    qubits = model.program.qubits
    text = cirq.to_json(circuit) if kind == ".json" else _qasm(circuit, observables, qubits)
    write_bytes(out, str(text).encode())
    print(f"wrote {out}, {what}; measure {', '.join(map(str, observables))}")


def _load(folder: Path) -> tuple[Any, dict[str, Any]]:
    """The model, and its settings, of which only a classifier's have `data`."""
    from metavqc.api import load
    from metavqc.store.runs import read_record

    return load(folder), read_record(folder)["config"]


def _refuse_overwrite(out: Path | None, folder: Path, source: str | None) -> None:
    from metavqc.store.runs import RECORD, TIMES, read_record

    record = read_record(folder)
    trained_on = record["config"].get("data", {}).get("dataset")
    if out and trained_on and out.exists() and out.resolve() == Path(trained_on).resolve():
        raise UserError(f"--out would overwrite {out}, which the run was trained on")
    needed = [folder / name for name in (RECORD, TIMES, *record["files"])]
    if out and out.resolve() in [path.resolve() for path in (*needed, Path(source or folder))]:
        raise UserError(f"--out would overwrite {out}, which this command reads")


def _samples(source: str, model: Any, config: dict[str, Any], raw: Path) -> "np.ndarray":
    from metavqc.classification.data.datasets import load_dataset, read_samples
    from metavqc.classification.data.sheets import select_columns
    from metavqc.classification.data.spec import FeatureSpec

    if "data" not in config:
        return read_samples(Path(source), None)
    if Path(source).suffix:
        return read_samples(Path(source), model.columns)
    spec = FeatureSpec.parse({**config["data"], "dataset": source, "label": None, "ignore": []})
    named = load_dataset(spec, raw)
    if model.columns and named.columns:
        return select_columns(named.test.x, named.columns, model.columns)
    return named.test.x


def _row(samples: "np.ndarray", row: int) -> "np.ndarray":
    if row >= len(samples):
        raise UserError(f"--row {row} is past the last of {len(samples):,} samples, counted from 0")
    return samples[row]


def _predictions(model: Any, samples: "np.ndarray") -> list[list[Any]]:
    names, probabilities = model.class_names, model.predict_proba(samples)
    chosen = probabilities.argmax(axis=1).tolist()
    rows = [[names[i], *row] for i, row in zip(chosen, probabilities.tolist(), strict=True)]
    return [["predicted", *(f"p({name})" for name in names)], *rows]


def _actions(model: Any, observations: "np.ndarray", seed: int) -> list[list[Any]]:
    import numpy as np

    rng = np.random.default_rng(seed)
    rows = [np.ravel(model.act(observation, rng)).tolist() for observation in observations]
    if model.agent.spaces.action_box:
        return [[f"action_{i}" for i in range(len(rows[0]) if rows else 0)], *rows]
    probabilities = model.action_probabilities(observations)
    rows = [[*row, *chances] for row, chances in zip(rows, probabilities.tolist(), strict=True)]
    return [["action", *(f"p({i})" for i in range(probabilities.shape[1]))], *rows]


def _qasm(circuit: "cirq.Circuit", observables: list[Any], qubits: int) -> str:
    """With the observed qubits measured. Every qubit is declared, so each keeps its number."""
    import cirq

    read = dict.fromkeys(qubit for observable in observables for qubit in observable.qubits)
    measured = circuit + cirq.Circuit(cirq.measure(*read, key="readout"))
    return measured.to_qasm(precision=15, qubit_order=cirq.LineQubit.range(qubits))

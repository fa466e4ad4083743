"""`metavqc classify`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from metavqc.cli import shared
from metavqc.layout import RAW

if TYPE_CHECKING:
    from metavqc.store.runs import Run

DataFolder = Annotated[
    Path, typer.Option("--data", metavar="FOLDER", help="Where downloaded data sets are.")
]


def classify(
    dataset: Annotated[
        str, typer.Argument(metavar="NAME|FILE", help="A data set's name, or an npz or CSV file.")
    ],
    out: shared.Out,
    optimizer: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="An optimizer, adam, or a method such as logistic."),
    ] = None,
    preset: shared.Preset = "tuned",
    seed: shared.SeedOption = 0,
    gates: Annotated[
        int | None, typer.Option(metavar="N", help="Search for a structure of up to N gates.")
    ] = None,
    classes: Annotated[
        str | None,
        typer.Option(metavar="0,1|all", help="By default 0,1 of a named set and all of a file."),
    ] = None,
    label: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The CSV column that holds the class.")
    ] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="A CSV column that is no feature; may be repeated."),
    ] = None,
    backend: shared.BackendOption = None,
    assignments: shared.Set = None,
    params: shared.Params = None,
    raw: DataFolder = RAW,
    force: shared.Force = False,
) -> None:
    """Train a circuit to classify images or rows."""
    from metavqc.params import load_section
    from metavqc.schema import merge, nest
    from metavqc.store.files import unpack_json

    given = {
        "search.gates": gates,
        "data.classes": classes,
        "data.label": label,
        "data.ignore": ignore or None,
        "backend": backend,
    }
    options = nest({key: value for key, value in given.items() if value is not None})
    overrides = merge(shared.overrides(assignments), options)
    section = load_section("classification", params)
    config = section.resolve(preset, dataset, optimizer, seed, overrides)
    title, features = f"{config.data.name}, {config.method}", {}

    def run_it(checkpoint: Path) -> "Run":
        from metavqc.classification.data.prepare import prepare
        from metavqc.studies.classification.train import train

        features.update(prepare(config.data, raw))
        compiled = None
        if config.circuit:
            from metavqc.studies.classification.prepare import compile_template

            compiled = compile_template(config.circuit)
        with shared.progress(title, 1) as advance_to:
            return train(config, features, compiled, checkpoint=checkpoint, progress=advance_to)

    run = shared.stored_run(out, config.model_dump(mode="json"), force, run_it)
    record, samples = run.record, len(features["train_y"])
    work = f"{record['evaluations']:,} evaluations" if config.circuit else "fitted"
    used = f"{record['train_samples']:,} of " if record["train_samples"] < samples else ""
    print(
        f"{title} ({config.preset}): {work} on {used}{samples:,} training samples "
        f"in {run.times['seconds']:.1f} s"
    )
    print(f"  classes: {' | '.join(record['class_names'])}")
    if columns := unpack_json(features["info"])["columns"]:
        shown = columns if len(columns) <= 8 else [*columns[:4], "...", *columns[-2:]]
        print(f"  columns ({len(columns):,}): {', '.join(shown)}")
    if config.circuit:
        print(
            f"  qubits: {record['qubits']}; gates: {record['gates']}, of which "
            f"{record['effective_gates']} effective; features read: "
            f"{len(record['features_read'])} of {config.data.features}"
        )
    _print_scores(record, features)
    print(f"  saved in {out}")


def _print_scores(record: Mapping[str, Any], features: Mapping[str, Any]) -> None:
    import numpy as np

    from metavqc.report import proportions
    from metavqc.studies.classification.controls import majority
    from metavqc.studies.classification.metrics import scores

    control = majority(features["train_x"], features["train_y"])
    print(f"\n  {'':<44}score  95% interval  majority class")
    for split, name in ("val", "validation"), ("test", "test"):
        own, confusion = record[split], np.array(record[split]["confusion"])
        floor = scores(features[f"{split}_y"], control.probabilities(features[f"{split}_x"]))
        estimates = {
            "accuracy": proportions.proportion([own["accuracy"]], own["samples"]),
            "balanced_accuracy": proportions.balanced_accuracy(confusion[None]),
            "auc": proportions.auc([own["auc"]], confusion.sum(axis=1)),
        }
        heading = f"{name}, {own['samples']:,} samples"
        for key, estimate in estimates.items():
            score = "AUC" if key == "auc" else key.replace("_", " ")
            interval = f"{estimate.low:.3f}-{estimate.high:.3f}"
            print(f"  {heading:<25} {score:<18}{own[key]:.3f}  {interval:<14}{floor[key]:.3f}")
            heading = ""
    print()

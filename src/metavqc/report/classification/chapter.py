"""What the classification report holds, in the order of the page."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from metavqc.report.classification import figures, findings, pictures, published, tables
from metavqc.report.classification.cells import (
    Cell,
    by_dataset,
    chosen,
    chosen_per_preset,
    circuits,
    controls,
    make_cells,
    of_paper,
)
from metavqc.report.groups import runs_of
from metavqc.report.writer import Writer

INTERVALS = (
    "Means over seeds; the 95% intervals cover both the split's sampling error and the spread "
    "over seeds. Classical controls have no randomness and run once."
)
METHOD = (
    "An interval joins two errors: that of the finite split, which every seed shares (Wilson's "
    "score interval, or Newcombe's for AUC), and the spread over seeds (Student's t). One method "
    "is clearly ahead of another when the interval of their difference, paired on the test "
    "samples, leaves out zero. Each pair is tested alone."
)


def build(inputs: Mapping[str, Any], out: Path) -> None:
    writer = Writer("classification", "Classification", inputs, out)
    everything = make_cells(writer.runs, inputs.get("section", {}))
    cells = [cell for cell in everything if cell.reading is None]
    if cells:
        styles = figures.looks(cells)
        _results(writer, cells, styles, list(inputs.get("absent", {})))
        _papers(writer, cells)
        _readings(writer, [cell for cell in everything if cell.reading], cells)
        writer.text("making", [METHOD], "Statistics")
    if circuits(cells):
        _circuits(writer, circuits(cells), styles)
        hidden = inputs.get("section", {}).get("hide_images", [])
        _predictions(writer, cells, styles, inputs.get("features", {}), hidden)
    scores = "test_accuracy", "test_balanced_accuracy", "test_auc"
    writer.summary(cells, tables.SUMMARY, ("dataset", "preset", "method"), scores, bars="test")
    curves = {(f"{c.dataset}, {c.preset}", c.method): figures.curve(c)[:2] for c in circuits(cells)}
    writer.curves("convergence", ("evaluations", "best"), curves)
    writer.finish()


def _results(
    writer: Writer, cells: Sequence[Cell], styles: figures.Looks, absent: list[str]
) -> None:
    found = findings.contrasts(cells)
    writer.headlines(findings.headlines(cells, found, absent))
    writer.table(
        "results",
        "winners",
        "The circuit and the classical control that lead on validation data",
        "The choice is by balanced accuracy, then AUC; the test split plays no part in it. Of "
        f"tied methods, the first listed is shown. {INTERVALS}",
        tables.winners(cells),
        runs_of(cells),
    )
    sentences = [findings.contrast(names, gains) for names, gains in found.items()]
    if sentences:
        sentences += findings.few_seeds(cells)
    writer.text("results", sentences, "In test balanced accuracy", bullets=True)
    writer.figure(
        "results",
        "scores",
        "Test balanced accuracy of every method",
        f"The dotted line is chance. {INTERVALS}",
        lambda: figures.scores(cells, styles),
        runs_of(cells),
    )
    writer.table(
        "results",
        "contrasts",
        "Differences in test balanced accuracy",
        "Paired on the test samples, with 95% intervals that include the spread over seeds. A "
        "difference is called clear when its interval leaves out zero; each is tested alone.",
        tables.contrasts(found),
        runs_of(cells),
        folded=True,
    )
    others = [cell for cell in cells if cell.preset != published.PRESET]
    writer.table(
        "results",
        "test_scores",
        "Test scores beyond the paper preset",
        INTERVALS,
        tables.scores(others, "test"),
        runs_of(others),
        folded=True,
    )


def _papers(writer: Writer, cells: Sequence[Cell]) -> None:
    paper = [cell for cell in cells if cell.preset == published.PRESET]
    writer.text("papers", findings.against_published(paper), "Mordacci and Amoretti")
    for number, split, name in (1, "val", "validation"), (2, "test", "test"):
        writer.table(
            "papers",
            f"table_{number}",
            f"Scores on the {name} split, beside the paper's Table {number}",
            f"The paper preset. {INTERVALS}",
            tables.scores(paper, split),
            runs_of(paper),
            folded=split == "val",
        )
    theirs = of_paper(cells, *published.METHODS)
    writer.table(
        "papers",
        "table_3",
        "Test scores of each class, beside the paper's Table 3",
        "Means over seeds, with 95% intervals that cover sampling error and the spread over seeds. "
        "A class that is never predicted counts as precision 0.",
        tables.per_class(theirs),
        runs_of(theirs),
        folded=True,
    )
    writer.text("papers", findings.against_references(cells), "Other published models")
    writer.table(
        "papers",
        "references",
        "Our circuits and controls beside other published models",
        f"Each preset's circuit is the one that leads on validation data. {INTERVALS}",
        tables.references(cells),
        runs_of(cell for cell in cells if cell.dataset in published.REFERENCES),
    )


def _readings(writer: Writer, varied: Sequence[Cell], cells: Sequence[Cell]) -> None:
    if not varied:
        return
    baselines = {cell.dataset: cell for cell in of_paper(cells, varied[0].method)}
    writer.text("papers", findings.readings(varied, baselines), "Where the paper is silent")
    writer.table(
        "papers",
        "readings",
        f"{varied[0].name} under other readings of the paper",
        "Each row changes one thing that the paper leaves open. Means over seeds, with 95% "
        "intervals that cover sampling error and the spread over seeds.",
        tables.readings(varied, baselines),
        runs_of([*baselines.values(), *varied]),
    )


def _circuits(writer: Writer, cells: Sequence[Cell], styles: figures.Looks) -> None:
    writer.figure(
        "making",
        "convergence",
        "Convergence",
        "The best training fitness so far: the mean over seeds, with its 95% interval where there "
        "are several. Adam pays for its gradients in circuit evaluations.",
        lambda: figures.convergence(cells, styles),
        runs_of(cells),
    )
    writer.text("making", findings.light_cone(cells), "Effective gates")
    example = next((c for c in cells if c.published("test") is not None), cells[0]).dataset
    members = by_dataset(cells)[example]
    first = (of_paper(members, published.SEARCH) or members)[0]
    rest = [c for c in members if c is not first and c.config["optimizer"] != "random"]
    for name, title, drawn in (
        ("circuit", "A trained circuit", [first]),
        ("circuits", "The other methods' circuits", rest),
    ):
        if drawn:
            writer.figure(
                "making",
                name,
                title,
                "The lowest seed's champion. Angles are in radians, and x marks one that is "
                "linear in an input. The counts leave out the rotations that read inputs.",
                partial(pictures.circuits, drawn),
                [cell.runs[0] for cell in drawn],
                folded=name == "circuits",
            )
    writer.table(
        "making",
        "gates",
        "Gates, effective gates and features read",
        "Means over seeds. A gate is effective, and a feature is read, if it lies in the light "
        "cone of the measurement. Rotations that read inputs are not counted.",
        tables.sizes(cells),
        runs_of(cells),
        folded=True,
    )


def _predictions(
    writer: Writer,
    cells: Sequence[Cell],
    styles: figures.Looks,
    features: Mapping[str, Any],
    hidden: Sequence[str],
) -> None:
    shown, images = [], {}
    for members in by_dataset(cells).values():
        leading = [*chosen_per_preset(members), *chosen(controls(members))[:1]]
        paper = of_paper(members, published.SEARCH, published.GRADIENT)
        covered = {cell.preset for cell in paper}
        shown += [*paper, *(c for c in leading if not c.is_circuit or c.preset not in covered)]
        for best in chosen(circuits(members))[:1]:
            file = features.get(best.runs[0].folder)
            named = {best.dataset.lower(), best.config["data"]["dataset"].lower()}
            if named & {name.lower() for name in hidden}:
                continue
            if file and (first := pictures.first_images(file)) is not None:
                images[best] = first
    writer.figure(
        "making",
        "roc",
        "ROC curves on the test split",
        "The paper's two methods, and each other preset's circuit and the control that lead on "
        "validation data. "
        "Curves are averaged over seeds, and over one-vs-rest curves where there are more than "
        "two classes.",
        lambda: figures.roc(shown, styles),
        runs_of(shown),
    )
    writer.figure(
        "making",
        "confusion",
        "Confusion matrices on the test split",
        "Counts are means over seeds. The colour is the share of the true class.",
        lambda: figures.confusions(shown),
        runs_of(shown),
        folded=True,
    )
    if images:
        writer.figure(
            "making",
            "samples",
            "The first test images, with predictions",
            "Under each image: the predicted class and its probability, from the lowest seed of "
            f"the circuit that leads on validation data. {_credits(list(images))}".strip(),
            lambda: pictures.samples(images),
            [cell.runs[0] for cell in images],
        )


def _credits(cells: Sequence[Cell]) -> str:
    named = [cell.dataset for cell in cells if cell.config["data"]["dataset"] == cell.dataset]
    return " ".join(
        dict.fromkeys(published.CREDITS.get(name, published.MEDMNIST) for name in named)
    )

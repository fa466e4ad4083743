"""What the classification report holds, in the order of the page."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from metavqc.report import plots
from metavqc.report.cells import first, split
from metavqc.report.classification import findings, pictures, published, summary
from metavqc.report.classification.summary import chosen, circuits, controls, of_paper
from metavqc.report.writer import Writer

TITLE = "Classification"
SCORES = "test_accuracy", "test_balanced_accuracy", "test_auc"
SUMMARY = (
    *("preset", "dataset", "method", "seeds", "val_accuracy", *SCORES),
    *("test_accuracy_low", "test_accuracy_high", "val_balanced_accuracy", "val_auc"),
)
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


def build(writer: Writer, runs: pd.DataFrame, inputs: Mapping[str, Any]) -> None:
    everything = runs if runs.empty else summary.make_cells(runs, inputs.get("section", {}))
    cells = everything[everything.reading == ""]
    trained = circuits(cells) if len(cells) else cells
    if len(cells):
        _results(writer, cells, list(inputs.get("absent", {})))
        writer.part = "papers"
        _papers(writer, cells)
        _readings(writer, everything[everything.reading != ""], cells)
        writer.part = "making"
        writer.text("Statistics", [METHOD])
    if len(trained):
        _circuits(writer, trained)
        _predictions(writer, cells)
        _images(writer, chosen(trained, "dataset"), inputs)
    writer.summary(cells, SUMMARY, ("dataset", "preset", "method"), SCORES, bars="test")
    curves = ((f"{c.dataset}, {c.preset}", c.method, c.curve) for c in trained.itertuples())
    writer.curves("convergence", "evaluations", "best", curves)


def _results(writer: Writer, cells: pd.DataFrame, absent: list[str]) -> None:
    found = findings.contrasts(cells)
    writer.headlines += findings.headlines(cells, found, absent)
    kinds = pd.concat(
        [circuits(cells).assign(kind="circuit"), controls(cells).assign(kind="control")]
    )
    kinds = pd.concat(split(kinds, "dataset"))
    winners = chosen(kinds, "dataset", "kind")
    winners["label"] += [f", tied with {ties} more" if ties else "" for ties in winners.ties]
    winners["validation"] = [mean.point for mean in winners.val_balanced_accuracy]
    columns = {
        "dataset": "Data set",
        "kind": "Kind",
        "label": "Chosen on validation",
        "validation": "Validation balanced",
        "test_accuracy": "Test accuracy",
        "test_balanced_accuracy": "Test balanced accuracy",
        "test_auc": "Test AUC",
    }
    writer.table(
        "winners",
        "The circuit and the classical control that lead on validation data",
        "The choice is by balanced accuracy, then AUC; the test split plays no part in it. Of "
        f"tied methods, the first listed is shown. {INTERVALS}",
        winners,
        columns,
    )
    if sentences := [findings.contrast(gains) for gains in split(found, "subject", "rival")]:
        sentences += findings.few_seeds(cells)
        writer.text("In test balanced accuracy", sentences, bullets=True)
    writer.figure(
        "scores",
        "Test balanced accuracy of every method",
        INTERVALS,
        kinds.assign(baseline=1 / kinds.class_names.map(len)),
        partial(plots.dots, score="test_balanced_accuracy", axis="Test balanced accuracy"),
    )
    writer.table(
        "contrasts",
        "Differences in test balanced accuracy",
        "Paired on the test samples, with 95% intervals that include the spread over seeds. A "
        "difference is called clear when its interval leaves out zero; each is tested alone.",
        found,
        {"dataset": "Data set", "subject": "Method", "rival": "Against", "gain": "Difference"},
        labels=3,
        collapsed=True,
    )
    others = cells[cells.preset != published.PRESET]
    _scores(writer, "test_scores", "Test scores beyond the paper preset", others, "test")


def _scores(writer: Writer, name: str, title: str, cells: pd.DataFrame, part: str) -> None:
    columns = {
        "dataset": "Data set",
        "label" if cells.preset.nunique() > 1 else "trainer": "Method",
        "seeds": "Seeds",
        f"{part}_accuracy": "Accuracy",
        f"{part}_published": "Published accuracy",
        f"{part}_balanced_accuracy": "Balanced accuracy",
        f"{part}_auc": "AUC",
    }
    writer.table(name, title, INTERVALS, cells, columns, collapsed=name != "table_2")


def _papers(writer: Writer, cells: pd.DataFrame) -> None:
    paper = cells[cells.preset == published.PRESET]
    writer.text("Mordacci and Amoretti", findings.against_published(paper))
    for number, part, name in (1, "val", "validation"), (2, "test", "test"):
        title = f"The paper preset on the {name} split, beside the paper's Table {number}"
        _scores(writer, f"table_{number}", title, paper, part)
    columns = {"dataset": "Data set", "trainer": "Method", "class": "Class"}
    for score in "precision", "recall", "F1":
        columns |= {
            score.lower(): score.capitalize(),
            f"published_{score.lower()}": f"Published {score}",
        }
    writer.table(
        "table_3",
        "Test scores of each class, beside the paper's Table 3",
        "Means over seeds, with 95% intervals that cover sampling error and the spread over seeds. "
        "A class that is never predicted counts as precision 0.",
        summary.per_class(of_paper(cells, *published.METHODS)),
        columns,
        labels=3,
        collapsed=True,
    )
    writer.text("Other published models", findings.against_references(cells))
    names = {"dataset": "Data set", "source": "Source", "label": "Model"}
    writer.table(
        "references",
        "Our circuits and controls beside other published models",
        f"Each preset's circuit is the one that leads on validation data. {INTERVALS}",
        summary.beside_references(cells),
        names | {"test_accuracy": "Test accuracy", "test_auc": "Test AUC"},
        labels=3,
    )


def _readings(writer: Writer, varied: pd.DataFrame, cells: pd.DataFrame) -> None:
    if varied.empty:
        return
    baselines = of_paper(cells, first(varied).method).assign(reading="(as in Table 2)")
    writer.text("Where the paper is silent", findings.readings(varied, baselines))
    names = {"dataset": "Data set", "reading": "Reading"}
    writer.table(
        "readings",
        f"{first(varied).trainer} under other readings of the paper",
        "Each row changes one thing that the paper leaves open. Means over seeds, with 95% "
        "intervals that cover sampling error and the spread over seeds.",
        pd.concat([baselines, varied]).sort_index(),
        names
        | {"test_accuracy": "Test accuracy", "test_balanced_accuracy": "Test balanced accuracy"},
    )


def _circuits(writer: Writer, cells: pd.DataFrame) -> None:
    writer.figure(
        "convergence",
        "Convergence",
        "The best training fitness so far: the mean over seeds, with its 95% interval where there "
        "are several. Adam pays for its gradients in circuit evaluations.",
        # Only equal fitnesses can share an axis.
        cells.assign(panel=cells.dataset + ", " + cells.preset + ": " + cells.config.map(_fitness)),
        partial(plots.lines, curve="curve", x="Evaluations", y="Training fitness", log=True),
    )
    writer.text("Effective gates", findings.light_cone(cells))
    example = cells.dataset[cells.test_published.notna().idxmax()]
    members = cells.assign(runs=cells.run)[cells.dataset == example]
    main = pd.concat([of_paper(members, published.SEARCH), members]).head(1)
    rest = members.drop(main.index).query("optimizer != 'random'")
    caption = (
        "The lowest seed's champion. Angles are in radians, and x marks one that is linear in an "
        "input. The counts leave out the rotations that read inputs."
    )
    writer.figure("circuit", "A trained circuit", caption, main, pictures.circuits)
    title = "The other methods' circuits"
    writer.figure("circuits", title, caption, rest, pictures.circuits, collapsed=True)
    columns = {
        "dataset": "Data set",
        "label": "Method",
        "qubits": "Qubits",
        "gates": "Gates",
        "effective_gates": "Effective gates",
        "features_read": "Features read",
        "features": "Features given",
    }
    writer.table(
        "gates",
        "Gates, effective gates and features read",
        "Means over seeds. A gate is effective, and a feature is read, if it lies in the light "
        "cone of the measurement. Rotations that read inputs are not counted.",
        cells,
        columns,
        collapsed=True,
    )


def _fitness(config: Mapping[str, Any]) -> str:
    fitness = config["fitness"].replace("_", " ")
    return f"{'−' * (fitness != 'accuracy')}{'weighted ' * config['class_weights']}{fitness}"


def _predictions(writer: Writer, cells: pd.DataFrame) -> None:
    paper = of_paper(cells, published.SEARCH, published.GRADIENT)
    others = chosen(circuits(cells[~cells.preset.isin(paper.preset)]), "dataset", "preset")
    shown = pd.concat(
        split(pd.concat([paper, others, chosen(controls(cells), "dataset")]), "dataset")
    )
    writer.figure(
        "roc",
        "ROC curves on the test split",
        "The paper's two methods, and each other preset's circuit and the control that lead on "
        "validation data. Curves are averaged over seeds, and over one-vs-rest curves where there "
        "are more than two classes.",
        shown.assign(roc=shown.predictions.map(pictures.mean_roc)),
        partial(plots.lines, curve="roc", x="False positive rate", y="True positive rate"),
    )
    writer.figure(
        "confusion",
        "Confusion matrices on the test split",
        "Counts are means over seeds. The colour is the share of the true class.",
        shown,
        pictures.confusions,
        collapsed=True,
    )


def _images(writer: Writer, cells: pd.DataFrame, inputs: Mapping[str, Any]) -> None:
    hidden = [name.lower() for name in inputs.get("section", {}).get("hide_images", [])]
    files = cells.config.map(lambda config: config["data"]["dataset"].lower())
    cells = cells[~cells.dataset.str.lower().isin(hidden) & ~files.isin(hidden)]
    features = cells.run.map(inputs.get("features", {})).dropna()
    cells = cells.assign(runs=cells.run, images=features.map(pictures.first_images))
    cells = cells[cells.images.notna()]
    named = cells.dataset[cells.public.astype(bool)]
    credits = dict.fromkeys(published.CREDITS.get(name, published.MEDMNIST) for name in named)
    writer.figure(
        "samples",
        "The first test images, with predictions",
        "Under each image: the predicted class and its probability, from the lowest seed of "
        f"the circuit that leads on validation data. {' '.join(credits)}".strip(),
        cells,
        pictures.samples,
    )

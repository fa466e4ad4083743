"""What the RL report holds, in the order of the page."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from metavqc.report.groups import group_by, runs_of
from metavqc.report.rl import figures, findings, pictures, published, tables
from metavqc.report.rl.cells import Cell, across_environments, leaders, make_cells
from metavqc.report.statistics import FEWEST_SEEDS
from metavqc.report.words import listed, span
from metavqc.report.writer import Writer

NORMALISED = (
    "Returns are normalised so that random actions score 0 and the best possible return scores 1; "
    "where that is unknown, the best return seen or the level takes its place."
)
METHOD = (
    "One optimizer is clearly ahead of another when a two-sided Mann–Whitney test on their seeds' "
    "held-out returns says so, with false discoveries among all pairs held to 5% "
    f"(Benjamini–Hochberg). That takes at least {FEWEST_SEEDS} seeds. Returns are compared as they "
    "are printed. P_max is compared with Table II by Welch's t-test, each optimizer alone."
)


def build(inputs: Mapping[str, Any], out: Path) -> None:
    writer = Writer("rl", "Reinforcement learning", inputs, out)
    cells = make_cells(writer.runs, inputs.get("section", {}))
    if cells:
        writer.headlines(findings.headlines(cells))
        _results(writer, cells)
        _across_environments(writer, cells)
        _table_ii(writer, [cell for cell in cells if cell.preset == published.PRESET])
        _figure_3(writer, cells)
        writer.text("making", [METHOD], "Statistics")
        _policies(writer, [cell for cell in cells if not cell.is_classical])
    names, scores = ("environment", "preset", "optimizer"), ("p_max", "held_out")
    writer.summary(cells, tables.SUMMARY, names, scores, bars="held_out")
    curves = {
        (f"{cell.environment.name}, {cell.preset}", cell.optimizer): figures.curve(cell, "steps")[
            :2
        ]
        for cell in cells
    }
    writer.curves("learning", ("steps", "best"), curves)
    writer.finish()


def _results(writer: Writer, cells: Sequence[Cell]) -> None:
    writer.figure(
        "results",
        "held_out",
        "Held-out return against P_max",
        "P_max is the best score seen in training, luck included. The held-out return is what the "
        "champion scores on fresh episodes, or its exact expectation where the environment is "
        f"tabulated. {_means(cells)}",
        lambda: figures.held_out(cells),
        runs_of(cells),
    )
    for name, members in group_by(cells, lambda cell: cell.environment.name).items():
        writer.text("results", findings.environment_verdicts(members), name, bullets=True)
    writer.table(
        "results",
        "held_out",
        "Returns, and steps to solve",
        f"{_means(cells)} IQM is the interquartile mean, with a bootstrap interval from "
        f"{FEWEST_SEEDS} seeds on. {_levels(cells)} Reached counts the seeds whose training score "
        "got there, and Solved those whose held-out return did. Steps to level is all that the "
        "seeds spent until then, failed seeds included, divided by Reached.",
        tables.held_out(cells),
        runs_of(cells),
        folded=True,
    )


def _across_environments(writer: Writer, cells: Sequence[Cell]) -> None:
    presets = across_environments(cells)
    if not presets:
        return
    sources = runs_of(cell for cell in cells if cell.has_scale)
    writer.figure(
        "results",
        "aggregate",
        "Across environments",
        f"{NORMALISED} Left: the mean of the middle half of all runs, with a stratified bootstrap "
        f"95% interval from {FEWEST_SEEDS} seeds on. Right: the share of runs that reach each "
        "score.",
        lambda: figures.aggregate(presets),
        sources,
    )
    writer.table(
        "results",
        "adaptability",
        "Adaptability",
        f"The mean normalised return, averaged over environments. {NORMALISED}",
        tables.adaptability(presets),
        sources,
        folded=True,
    )
    writer.table(
        "results",
        "improvement",
        "The probability that one optimizer beats another",
        "The chance that a run of the row's optimizer has a higher held-out return than a run of "
        "the column's, averaged over environments. A tie counts as half, so 0.50 is no advantage. "
        f"These are estimates from {span((len(cell.runs) for cell in cells), 'seed')} each.",
        tables.improvement({name: group for name, group in presets.items() if len(group) > 1}),
        sources,
        folded=True,
    )


def _table_ii(writer: Writer, cells: Sequence[Cell]) -> None:
    if not cells:
        return
    for name, members in group_by(cells, lambda cell: cell.environment.name).items():
        writer.text("papers", findings.against_published(members), name)
    writer.table(
        "papers",
        "table_ii",
        "The paper preset beside the published Table II",
        f"{_means(cells)} {_budgets(cells)} Learning speed is the episodes that the training "
        "score needs to reach the level, failed seeds included, divided by the level; "
        "lower is better, and a dash means that no seed reached it. "
        f"{_levels(cells)} The paper states no level, so its speeds cannot be compared with ours. "
        "Stability is the standard deviation of P_max over seeds.",
        tables.table_ii(cells),
        runs_of(cells),
    )


def _figure_3(writer: Writer, cells: Sequence[Cell]) -> None:
    for name, unit in ("learning", "steps"), ("learning_seconds", "seconds"):
        writer.figure(
            "papers",
            name,
            f"Learning curves over {unit}, as in the paper's Figure 3",
            f"The best training score so far. {_means(cells)} A run that stops early keeps its "
            "last score.",
            partial(figures.learning, cells, unit),
            runs_of(cells),
        )
    writer.table(
        "papers",
        "seconds",
        "Seconds to reach the level",
        f"{_levels(cells)} Seconds to level is all that the seeds spent until their training score "
        "got there, divided by the seeds that did. Compilation is left out.",
        tables.seconds(cells),
        runs_of(cells),
    )


def _policies(writer: Writer, cells: Sequence[Cell]) -> None:
    contests = group_by(cells, lambda cell: (cell.environment, cell.preset))
    shown = [leaders(rivals)[0] for rivals in contests.values()]
    poles = [cell for cell in shown if cell.environment.name.startswith("CartPole-")]
    # An exact held-out return means a tabulated MiniGrid, whose state is the agent's pose alone.
    grids = [cell for cell in shown if cell.runs[0].record["held_out_episodes"] is None]
    for name, title, caption, draw, drawn in (
        (
            "cartpole",
            "One CartPole episode",
            "All start from the same state, and end at a dashed line or the time limit. The mean "
            "is that champion's held-out return.",
            pictures.cartpole_episodes,
            poles,
        ),
        (
            "minigrid",
            "MiniGrid policy maps",
            "Each square has a triangle for each way the agent may face, which shows the likeliest "
            "action there and its probability. The outlined route "
            "follows those actions from the start.",
            pictures.minigrid_maps,
            grids,
        ),
        (
            "circuits",
            "The policies' circuits",
            "Lowered to rotations and CNOTs. Angles are in radians, and x marks an input.",
            pictures.circuits,
            shown,
        ),
    ):
        if drawn:
            writer.figure(
                "making",
                name,
                title,
                f"The lowest seed of each preset's leading optimizer. {caption}",
                partial(draw, drawn),
                [cell.runs[0] for cell in drawn],
                folded=name == "circuits",
            )


def _means(cells: Sequence[Cell]) -> str:
    seeds = [len(cell.runs) for cell in cells]
    if max(seeds) == 1:
        return "There is one seed, and so no interval."
    return f"Means over {span(seeds, 'seed')}, with 95% Student-t intervals."


def _levels(cells: Sequence[Cell]) -> str:
    environments = dict.fromkeys(cell.environment for cell in cells)
    levels = [f"{e.level:g} on {e.name}" for e in environments if e.level is not None]
    return f"Our level is {listed(levels)}." if levels else "No level is set in rl.levels."


def _budgets(cells: Sequence[Cell]) -> str:
    budgets = dict.fromkeys(
        f"{config['seconds']:,g} s on {name}"
        if config["seconds"]
        else f"{config['steps']:,} steps on {name}"
        for name, config in ((cell.environment.name, cell.runs[0].config) for cell in cells)
    )
    return f"Our budget is {listed(budgets)}; theirs was 20,000 s."

"""What the RL report holds, in the order of the page."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from metavqc.report import plots
from metavqc.report.cells import first, split
from metavqc.report.rl import findings, pictures, published, summary
from metavqc.report.statistics import FEWEST_SEEDS
from metavqc.report.words import listed, span
from metavqc.report.writer import Writer

TITLE = "Reinforcement learning"
SUMMARY = (
    *("preset", "environment", "optimizer", "seeds", "p_max", "stability", "learning_speed"),
    *("held_out", "held_out_low", "held_out_high", "held_out_median", "random_actions"),
    *("level", "seeds_reached", "seeds_solved", "steps_to_level"),
)
NAMES = {"environment": "Environment", "preset": "Preset", "label": "Optimizer"}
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


def build(writer: Writer, runs: pd.DataFrame, inputs: Mapping[str, Any]) -> None:
    cells = runs if runs.empty else summary.make_cells(runs, inputs.get("section", {}))
    if len(cells):
        writer.headlines += findings.headlines(cells)
        by_environment = pd.concat(split(cells, "environment"))
        _results(writer, by_environment)
        _across_environments(writer, summary.across_environments(cells))
        writer.part = "papers"
        _table_ii(writer, cells[cells.preset == published.PRESET])
        _figure_3(writer, by_environment)
        writer.part = "making"
        writer.text("Statistics", [METHOD])
        _policies(writer, cells[cells.encoding != "classical"])
    names, scores = ("environment", "preset", "optimizer"), ("p_max", "held_out")
    writer.summary(cells, SUMMARY, names, scores, bars="held_out")
    curves = ((cell.panel, cell.optimizer, cell.by_steps) for cell in cells.itertuples())
    writer.curves("learning", "steps", "best", curves)


def _results(writer: Writer, cells: pd.DataFrame) -> None:
    writer.figure(
        "held_out",
        "Held-out return against P_max",
        "P_max, the hollow dot, is the best score seen in training, luck included. The held-out "
        "return is what the champion scores on fresh episodes, or its exact expectation where the "
        f"environment is tabulated. {_means(cells)}",
        cells.assign(panel=cells.environment, label=cells.label + " (" + cells.preset + ")"),
        partial(plots.dots, score="held_out", axis="Return", beside="p_max"),
    )
    for members in split(cells, "environment"):
        name = first(members).environment
        writer.text(name, findings.environment_verdicts(members), bullets=True)
    columns = {
        "p_max": "P_max",
        "held_out": "Held-out mean",
        "held_out_iqm": "Held-out IQM",
        "seeds": "Seeds",
        "seeds_reached": "Reached",
        "seeds_solved": "Solved",
        "steps_to_level": "Steps to level",
    }
    writer.table(
        "held_out",
        "Returns, and steps to solve",
        f"{_means(cells)} IQM is the interquartile mean, with a bootstrap interval from "
        f"{FEWEST_SEEDS} seeds on. {_levels(cells)} Reached counts the seeds whose training score "
        "got there, and Solved those whose held-out return did. Steps to level is all that the "
        "seeds spent until then, failed seeds included, divided by Reached.",
        cells.assign(p_max=[mean.point for mean in cells.p_max]),
        NAMES | columns,
        labels=3,
        collapsed=True,
    )


def _across_environments(writer: Writer, optimizers: pd.DataFrame) -> None:
    if optimizers.empty:
        return
    axis, names = "Normalised held-out return", {"preset": "Preset", "label": "Optimizer"}
    writer.figure(
        "aggregate",
        "Across environments",
        f"{NORMALISED} The mean of the middle half of all runs, with a stratified bootstrap 95% "
        f"interval from {FEWEST_SEEDS} seeds on.",
        optimizers,
        partial(plots.dots, score="iqm", axis=axis),
    )
    writer.figure(
        "profiles",
        "Performance profiles",
        "The share of runs that reach each normalised return.",
        optimizers,
        partial(plots.lines, curve="profile", x=axis, y="Share of runs"),
    )
    columns = {
        "environments": "Environments",
        "by_p_max": "Adaptability by P_max",
        "adaptability": "Adaptability held out",
        "worst": "Worst environment",
        "iqm": "Held-out IQM",
    }
    writer.table(
        "adaptability",
        "Adaptability",
        f"The mean normalised return, averaged over environments. {NORMALISED}",
        optimizers,
        names | columns,
        collapsed=True,
    )
    matrix = summary.improvement(optimizers)
    writer.table(
        "improvement",
        "The probability that one optimizer beats another",
        "The probability that a run of the row's optimizer has a higher held-out return than a run "
        "of the column's, averaged over environments. A tie counts as half, so 0.50 is no "
        f"advantage. These are estimates from {span(optimizers.seeds, 'seed')} each.",
        matrix,
        names | {f"over {label}": label for label in matrix.get("label", ())},
        collapsed=True,
    )


def _table_ii(writer: Writer, cells: pd.DataFrame) -> None:
    if cells.empty:
        return
    for members in split(cells, "environment"):
        writer.text(first(members).environment, findings.against_published(members))
    columns = {
        "environment": "Environment",
        "label": "Optimizer",
        "learning_speed": "Learning speed",
        "published_speed": "Published speed",
        "stability": "Stability",
        "published_stability": "Published stability",
        "p_max": "P_max",
        "published_p_max": "Published P_max",
        "held_out": "Held-out return",
    }
    writer.table(
        "table_ii",
        "The paper preset beside the published Table II",
        f"{_means(cells)} {_budgets(cells)} Learning speed is the episodes that the training "
        "score needs to reach the level, failed seeds included, divided by the level; "
        "lower is better, and a dash means that no seed reached it. "
        f"{_levels(cells)} The paper states no level, so its speeds cannot be compared with ours. "
        "Stability is the standard deviation of P_max over seeds.",
        cells.assign(stability=cells.stability.where(cells.seeds > 1)),
        columns,
    )


def _figure_3(writer: Writer, cells: pd.DataFrame) -> None:
    for name, unit in ("learning", "steps"), ("learning_seconds", "seconds"):
        writer.figure(
            name,
            f"Learning curves over {unit}, as in the paper's Figure 3",
            f"The best training score so far. {_means(cells)} A run that stops early keeps its "
            "last score.",
            cells,
            partial(plots.lines, curve=f"by_{unit}", x=unit.title(), y="Best return", log=True),
        )
    writer.table(
        "seconds",
        "Seconds to reach the level",
        f"{_levels(cells)} Seconds to level is all that the seeds spent until their training score "
        "got there, divided by the seeds that did. Compilation is left out.",
        cells,
        NAMES | {"seconds_to_level": "Seconds to level", "seconds_per_run": "Seconds per run"},
        labels=3,
    )


def _policies(writer: Writer, cells: pd.DataFrame) -> None:
    best = [first(summary.leaders(rivals)).name for rivals in split(cells, "environment", "preset")]
    shown = cells.assign(runs=cells.run).loc[best]
    whose = "The lowest seed of each preset's leading optimizer."
    writer.figure(
        "cartpole",
        "One CartPole episode",
        f"{whose} All start from the same state, and end at a dashed line or the time limit. The "
        "mean is that champion's held-out return.",
        shown[shown.environment.str.startswith("CartPole-")],
        pictures.cartpole_episodes,
    )
    writer.figure(
        "minigrid",
        "MiniGrid policy maps",
        f"{whose} Each square has a triangle for each way the agent may face, which shows the "
        "likeliest action there and its probability. The outlined route follows those actions "
        "from the start.",
        # An exact held-out return means a tabulated MiniGrid, whose state is the agent's pose.
        shown[shown.held_out_episodes.isna()],
        pictures.minigrid_maps,
    )
    writer.figure(
        "circuits",
        "The policies' circuits",
        f"{whose} Lowered to rotations and CNOTs. Angles are in radians, and x marks an input.",
        shown,
        pictures.circuits,
        collapsed=True,
    )


def _means(cells: pd.DataFrame) -> str:
    if cells.seeds.max() == 1:
        return "There is one seed, and so no interval."
    return f"Means over {span(cells.seeds, 'seed')}, with 95% Student-t intervals."


def _levels(cells: pd.DataFrame) -> str:
    known = cells.dropna(subset="level").drop_duplicates("environment")
    levels = [f"{cell.level:g} on {cell.environment}" for cell in known.itertuples()]
    return f"Our level is {listed(levels)}." if levels else "No level is set in rl.levels."


def _budgets(cells: pd.DataFrame) -> str:
    budgets = dict.fromkeys(
        f"{f'{c.seconds:,g} s' if c.seconds else f'{c.steps:,.0f} steps'} on {c.environment}"
        for c in cells.itertuples()
    )
    return f"Our budget is {listed(budgets)}; theirs was 20,000 s."

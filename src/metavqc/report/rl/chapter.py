"""What the RL report holds, in the order of the page."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from metavqc.report import plots, sweeps, words
from metavqc.report.cells import first, grouped, split
from metavqc.report.rl import contests, findings, overview, pictures, published, summary
from metavqc.report.rl.contests import EARLY, WHOLE
from metavqc.report.statistics import FEWEST_SEEDS, Estimate
from metavqc.report.words import listed, span
from metavqc.report.writer import Writer

TITLE = "Reinforcement learning"
SUMMARY = (
    *("preset", "environment", "optimizer", "seeds", "p_max", "stability", "learning_speed"),
    *("held_out", "held_out_low", "held_out_high", "held_out_median", "random_actions"),
    *("level", "seeds_reached", "seeds_solved", "steps_to_level"),
    *("method", "parameters", "two_qubit_gates", "sweep"),
)
NAMES = {"environment": "Environment", "setting": "Preset", "label": "Optimizer"}
RULES = {"floor": "Untrained", "best_possible": "Best possible"}
MOST_PICTURES = 6
UNTRAINED = (
    "Untrained is the return of random actions or, where they run up penalties, of the best "
    "constant action."
)
NORMALISED = (
    "A normalised return is 0 for an untrained policy, and 1 for the best possible return, or else "
    "for the reward threshold or level. An environment with none of these is left out."
)
WINS = (
    "the probability that a run has a higher held-out return than a rival's on the same "
    "environment, averaged over environments. A tie counts as half, so 0.50 is no advantage."
)
METHOD = (
    "One trainer is clearly ahead of another when a two-sided Mann–Whitney test on their seeds' "
    "held-out returns says so, with false discoveries among all pairs held to 5% "
    "(Benjamini–Hochberg). Across environments, the test is stratified by environment. It takes "
    f"at least {FEWEST_SEEDS} seeds. Returns are compared as they are printed. P_max is compared "
    "with Table II by Welch's t-test, each optimizer alone."
)


def build(writer: Writer, runs: pd.DataFrame, inputs: Mapping[str, Any]) -> None:
    cells, section = runs, inputs.get("section", {})
    if len(runs):
        cells = summary.make_cells(runs, section)
        _chapter(writer, grouped(cells, "environment"), section)
    names, scores = ("environment", "setting", "method"), ("p_max", "held_out")
    writer.summary(cells, SUMMARY, names, scores, bars="held_out")
    curves = ((f"{c.environment}, {c.setting}", c.method, c.by_steps) for c in cells.itertuples())
    writer.curves("learning", "steps", "best", curves)


def _chapter(writer: Writer, cells: pd.DataFrame, section: Mapping[str, Any]) -> None:
    rivals = contests.contestants(cells)
    each, across = contests.pairs(rivals, "environment"), contests.pairs(rivals)
    cells = cells.assign(standing=contests.standings(rivals, each))
    ranking, controls = contests.ranking(rivals, across), contests.controls(cells, section)
    main = contests.main_setting(summary.circuits(cells))
    leading = ranking[ranking.setting == main]
    writer.headlines += findings.headlines(cells, leading)
    writer.glossary = words.glossary(cells.method, cells.preset)
    writer.part = "lead"
    if len(leading):
        _overview(writer, cells[cells.setting == main], leading[leading.budget == WHOLE])
        writer.part = "results"
    _held_out(writer, cells)
    _ranking(writer, ranking)
    curves = _beside_controls(cells, controls)
    writer.figure(
        "held_out_curves",
        "Held-out learning curves",
        "The held-out return of the champion of the moment, which is measured outside the budget "
        f"and steers nothing. {_means(cells)} A run that stops early keeps its last score.",
        curves,
        partial(
            plots.lines, curve="held_out_curve", x="Environment steps", y="Return", rules=RULES
        ),
    )
    _controls(writer, controls)
    sweeps.add_sweeps(writer, cells, "held_out", "Held-out return", _means(cells))
    sweeps.add_fronts(writer, cells)
    _tests(writer, across, each)
    _normalised(writer, summary.normalised(cells))
    writer.part = "papers"
    _table_ii(writer, cells[cells.setting == published.PRESET])
    _figure_3(writer, cells, curves)
    writer.part = "making"
    writer.text("Statistics", [METHOD])
    _policies(writer, cells[cells.model == summary.CIRCUIT])


def _overview(writer: Writer, cells: pd.DataFrame, ranking: pd.DataFrame) -> None:
    preset = words.with_preset(first(cells).preset, first(cells).sweep)
    writer.figure(
        "ranking",
        f"Which trainer is best on what, with {preset}",
        f"Overall: {WINS} The lines are 95% intervals. By environment: the mean return on episodes "
        f"that training never saw, over {span(cells.seeds, 'seed')}; higher is better. Clearly "
        "behind means that a rank test tells the trainer from the best.",
        cells,
        partial(overview.draw, ranking=ranking),
    )


def _held_out(writer: Writer, cells: pd.DataFrame) -> None:
    writer.figure(
        "held_out",
        "Held-out return beside the best training score",
        "The held-out return is what a run's final policy, its champion, scores on fresh episodes, "
        "or its exact expectation where the environment is tabulated. P_max is the best score seen "
        f"in training, luck included. {_means(cells)} {UNTRAINED}",
        cells.assign(panel=cells.environment),
        partial(
            plots.dots,
            score="held_out",
            axis="Held-out return",
            rules=RULES,
            heading="setting",
            hollow=("p_max", "Best in training"),
            seeds="returns",
        ),
    )
    writer.part = "results"
    verdicts = {
        first(c).task: findings.environment_verdicts(c) for c in split(cells, "environment")
    }
    writer.lists("Each environment in words", verdicts, collapsed=True)
    columns = {
        "p_max": "P_max",
        "held_out": "Held-out mean",
        "held_out_iqm": "Held-out IQM",
        "small": f"Held out on {summary.SMALL:.0%}",
        "parameters": "Parameters",
        "seeds": "Seeds",
        "seeds_reached": "Reached",
        "seeds_solved": "Solved",
        "steps_to_level": "Steps to level",
    }
    writer.table(
        "held_out",
        "Returns, and steps to solve",
        f"{_means(cells)} IQM is the interquartile mean, with a bootstrap interval from "
        f"{FEWEST_SEEDS} seeds on. The next column is the mean on {EARLY}. {_levels(cells)} "
        "Reached counts the seeds whose training score got there, and Solved those whose held-out "
        "return did. Steps to level is all that the seeds spent until then, failed seeds included, "
        "divided by Reached.",
        cells.assign(p_max=[mean.point for mean in cells.p_max]),
        NAMES | columns,
        labels=3,
    )


def _ranking(writer: Writer, ranking: pd.DataFrame) -> None:
    if ranking.empty:
        return
    early = f"A run with no champion on {EARLY} counts as random actions there."
    writer.figure(
        "budgets",
        "Trainers ranked at a small and a large budget",
        f"Each dot is {WINS} The lines are 95% intervals. {early}",
        ranking.assign(panel=ranking.setting + ": " + ranking.budget, even=0.5),
        partial(
            plots.dots,
            score="wins",
            axis="Beats a rival's run",
            rules={"even": "No advantage"},
            limits=(0, 1),
        ),
    )
    sentences = [
        " ".join(findings.overall(*(rows[rows.budget == budget] for budget in (WHOLE, EARLY))))
        for rows in split(ranking, "setting")
    ]
    writer.lists("Each preset in words", {"": sentences}, collapsed=True)
    columns = {
        "setting": "Preset",
        "budget": "Budget",
        "label": "Optimizer",
        "rank": "Rank",
        "wins": "Beats a rival's run",
        "ahead": "Clearly ahead of",
        "behind": "Clearly behind",
        "environments": "Environments",
    }
    caption = f"By {WINS} The counts are of rivals, after tests across environments. {early}"
    writer.table("ranking", "The ranking of trainers", caption, ranking, columns, labels=3)


def _beside_controls(cells: pd.DataFrame, controls: pd.DataFrame) -> pd.DataFrame:
    """The cells by panel, in which each control follows the circuits that it is a control of."""
    hosts, labels = cells.setting.copy(), cells.label.copy()
    for control in controls.itertuples():
        hosts[control.cell] = control.circuit.setting
        if control.label == control.circuit.label:
            kind = "classical" if control.model == summary.CLASSICAL else "no entangling"
            labels[control.cell] += f", {kind}"
    # Settings with a lone trainer share a panel.
    alone = (hosts.groupby([cells.environment, hosts]).transform("size") == 1) & (
        hosts.nunique() > 1
    )
    panels = cells.environment + (": " + hosts).mask(alone, "")
    cells = cells.assign(panel=panels, label=labels.mask(alone, labels + ": " + hosts))
    return grouped(
        cells.sort_values("model", key=lambda model: model != summary.CIRCUIT, kind="stable"),
        "environment",
    )


def _controls(writer: Writer, controls: pd.DataFrame) -> None:
    if controls.empty:
        return
    writer.lists("The circuits against their controls", {"": findings.against_controls(controls)})
    circuits = pd.DataFrame([dict(circuit) for circuit in controls.circuit], dtype=object)
    # Each control stands under its circuit's trainer.
    tested = controls.assign(label=circuits.label)
    rows = pd.concat([circuits.drop_duplicates("run"), tested]).sort_index(kind="stable")
    columns = {
        "environment": "Environment",
        "label": "Optimizer",
        "model": "Model",
        "setting": "Preset",
        "parameters": "Parameters",
        "two_qubit_gates": "Two-qubit gates",
        "held_out": "Held-out return",
        "probability": "Beats the circuit",
        "p": "p",
        "adjusted": "Adjusted p",
    }
    writer.table(
        "controls",
        "Each circuit beside its controls",
        f"{_means(controls)} Beats the circuit is the probability that a run of the control has "
        "the higher held-out return. The p-values are adjusted over the whole table.",
        grouped(rows, "environment", "label"),
        columns,
        labels=3,
    )


def _tests(writer: Writer, across: pd.DataFrame, each: pd.DataFrame) -> None:
    whole = across[across.budget == WHOLE]
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    for pair in whole.itertuples():
        p = pair.probability
        down, up = p.margins
        mirrored = Estimate(1 - p.value, digits=2)
        if p.low is not None:
            mirrored = Estimate(1 - p.value, 1 - p.value - up, 1 - p.value + down, 2)
        for method, rival, probability in (
            (pair.method, pair.rival, p),
            (pair.rival, pair.method, mirrored),
        ):
            row = rows.setdefault(
                (pair.setting, method), {"setting": pair.setting, "label": method}
            )
            row |= {f"over {rival}": probability, "runs": row.get("runs", []) + pair.runs}
    writer.table(
        "improvement",
        "The probability of improvement",
        f"For the row's trainer against the column's, {WINS} Brackets hold 95% intervals.",
        pd.DataFrame(rows.values()),
        {"setting": "Preset", "label": "Optimizer"} | {f"over {name}": name for _, name in rows},
    )
    tested = {"probability": "Probability of improvement", "p": "p", "adjusted": "Adjusted p"}
    tested |= {
        f"{column}_early": f"{title} on {summary.SMALL:.0%}" for column, title in tested.items()
    }
    for name, where, table, names in (
        ("pairwise", "across environments", across, {}),
        ("pairwise_environments", "on each environment", each, {"environment": "Environment"}),
    ):
        whole, early = (table[table.budget == budget] for budget in (WHOLE, EARLY))
        both = whole.merge(
            early, on=[*names, "setting", "method", "rival"], suffixes=("", "_early")
        )
        both["pair"] = [f"{pair.method} against {pair.rival}" for pair in both.itertuples()]
        writer.table(
            name,
            f"Pairwise tests {where}",
            f"Two-sided rank tests on held-out returns, on the whole budget and on {EARLY}. Each p "
            "is adjusted over the pairs of its group and budget (Benjamini–Hochberg). They need "
            f"{FEWEST_SEEDS} seeds.",
            both,
            names | {"setting": "Preset", "pair": "Pair"} | tested,
            labels=2 + len(names),
        )


def _normalised(writer: Writer, trainers: pd.DataFrame) -> None:
    axis = "Normalised return"
    writer.figure(
        "aggregate",
        "Normalised returns across environments",
        "The interquartile mean: that of the middle half of all held-out returns, with a "
        f"stratified bootstrap 95% interval from {FEWEST_SEEDS} seeds on. {NORMALISED}",
        trainers.assign(panel="Interquartile mean"),
        partial(plots.dots, score="iqm", axis=axis, heading="setting"),
        collapsed=True,
    )
    writer.figure(
        "profiles",
        "Performance profiles",
        f"The share of runs whose held-out return, as printed, reaches each mark. {NORMALISED}",
        trainers,
        partial(plots.lines, curve="profile", x=axis, y="Share of runs"),
        collapsed=True,
    )
    columns = {
        "setting": "Preset",
        "label": "Optimizer",
        "environments": "Environments",
        "by_p_max": "Adaptability by P_max",
        "adaptability": "Adaptability held out",
        "worst": "Worst environment",
        "iqm": "Held-out IQM",
    }
    caption = f"The mean normalised return, averaged over environments. {NORMALISED}"
    writer.table("adaptability", "Adaptability", caption, trainers, columns)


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
        "a lower one is faster, and a dash means that no seed reached it. "
        f"{_levels(cells)} The paper states no level, so its speeds cannot be compared with ours. "
        "Stability is the standard deviation of P_max over seeds.",
        cells.assign(stability=cells.stability.where(cells.seeds > 1)),
        columns,
        collapsed=False,
    )


def _figure_3(writer: Writer, cells: pd.DataFrame, curves: pd.DataFrame) -> None:
    for name, unit in ("learning", "steps"), ("learning_seconds", "seconds"):
        writer.figure(
            name,
            f"Training curves over {unit}, as in the paper's Figure 3",
            f"The best training score so far. {_means(cells)} A run that stops early keeps its "
            "last score.",
            curves,
            partial(
                plots.lines,
                curve=f"by_{unit}",
                x=unit.title(),
                y="Best return",
                scale="log",
                rules=RULES,
            ),
            collapsed=True,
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
    if cells.empty:
        return
    groups = split(
        cells.assign(is_paper=cells.preset == published.PRESET), "environment", "is_paper"
    )
    shown = pd.concat(summary.leaders(rivals).head(1) for rivals in groups)
    shown["runs"] = shown.run
    whose = f"{words.whose(shown.seed)} of the leading trainer, not its best seed."
    writer.figure(
        "cartpole",
        "One CartPole episode",
        f"{whose} All start from the same state, and end at a dashed line or the time limit. The "
        "mean is that champion's held-out return.",
        shown[shown.environment.str.startswith("CartPole-")].head(MOST_PICTURES),
        pictures.cartpole_episodes,
    )
    writer.figure(
        "minigrid",
        "MiniGrid policy maps",
        f"{whose} Each square has a triangle for each way the agent may face, which shows the "
        "likeliest action there and its probability. The outlined route follows those actions "
        "from the start.",
        # In an empty room, the agent's pose is the whole state.
        shown[shown.environment.str.startswith("MiniGrid-Empty-")].head(MOST_PICTURES),
        pictures.minigrid_maps,
    )
    writer.figure(
        "circuits",
        "The policies' circuits",
        f"{whose} Lowered to rotations and CNOTs. Angles are in radians, and x marks an "
        "input, after any encoder.",
        shown.head(MOST_PICTURES),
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
    return (
        f"The level that counts as solved is {listed(levels)}."
        if levels
        else "No level is set in rl.levels."
    )


def _budgets(cells: pd.DataFrame) -> str:
    budgets = dict.fromkeys(
        f"{f'{c.seconds:,g} s' if c.seconds else f'{c.steps:,.0f} steps'} on {c.environment}"
        for c in cells.itertuples()
    )
    return f"Our budget is {listed(budgets)}; theirs was 20,000 s."

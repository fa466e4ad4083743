"""Fits a circuit to training features: a search for gates or angles, by any optimizer or Adam."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from metavqc.engine.edits import parameterised, reading, without_constants, without_idle
from metavqc.engine.program import Program
from metavqc.errors import UserError
from metavqc.optimizers import optimizer
from metavqc.store.files import Arrays
from metavqc.store.journal import Journal
from metavqc.studies.classification import adam
from metavqc.studies.classification.champion import Champion, side_by_side
from metavqc.studies.classification.chances import output_count
from metavqc.studies.classification.fitness import Fitness
from metavqc.studies.classification.genomes import (
    AngleGenome,
    GateGenome,
    Genome,
)
from metavqc.studies.classification.settings import ADAM, MAX_QUBITS, Config

SHARED_QUBITS = 16  # separate circuits narrow to fit this many between them, down to one each

# Scored candidates, and how many evaluations they stand for.
Batches = Iterator[tuple[np.ndarray, np.ndarray, int]]


@dataclass
class Trace:
    """The best fitness so far, at each evaluation that raised it and at the last."""

    evaluations: list[int] = field(default_factory=list)
    best: list[float] = field(default_factory=list)

    @property
    def spent(self) -> int:
        return self.evaluations[-1] if self.evaluations else 0


def fit_circuit(
    config: Config,
    features: np.ndarray,
    labels: np.ndarray,
    compiled: Arrays | None = None,
    journal: Journal | None = None,
    progress: Callable[[float], None] | None = None,
) -> tuple[Champion, Trace]:
    """The candidate with the best training fitness. `progress` is told the share that is done."""
    journal = journal or Journal(None, None)
    outputs = output_count(int(labels.max()) + 1)
    separate = config.multiclass == "separate" and outputs > 1
    template = without_constants(_template(config, compiled, outputs, separate), features)
    tasks = [(labels == i).astype(np.int64) for i in range(outputs)] if separate else [labels]
    champions, traces = [], []
    for i, task in enumerate(tasks):

        def advance(share: float, done: int = i) -> None:
            if progress:
                progress((done + share) / len(tasks))

        fit = _Fit(config, features, task, journal, advance)
        champions.append(fit.champion(template))
        traces.append(fit.trace)
    return side_by_side(champions), _mean(traces)


def _template(config: Config, compiled: Arrays | None, outputs: int, separate: bool) -> Program:
    """The circuit, with as many qubits as the classes call for."""
    assert config.circuit is not None
    if outputs > MAX_QUBITS:
        raise UserError(
            f"{outputs} classes are more than the limit of {MAX_QUBITS} for a circuit, which "
            "reads a qubit for each; choose some with --classes"
        )
    qubits = max(config.circuit.qubits, outputs)
    if separate:
        qubits = max(1, min(config.circuit.qubits, SHARED_QUBITS // outputs))
    if compiled is None or qubits != config.circuit.qubits:
        from metavqc.studies.classification.prepare import compile_template

        compiled = compile_template(config.circuit.model_copy(update={"qubits": qubits}))
    return reading(Program.from_arrays(compiled), config.readout, 1 if separate else outputs)


@dataclass
class _Fit:
    """The stages that lead to one champion."""

    config: Config
    features: np.ndarray
    labels: np.ndarray
    journal: Journal
    advance: Callable[[float], None]
    trace: Trace = field(default_factory=Trace)

    def champion(self, template: Program) -> Champion:
        config, refine = self.config, self.config.refine
        if config.optimizer == ADAM:
            angles = AngleGenome(template, config, self.features)
            self._require_narrow(angles)
            budget = config.settings["epochs"] * adam.epoch_cost(angles)
            return self._best(angles, self._descend(angles), budget)
        assert config.optimizer and config.evaluations
        budget = config.evaluations + (refine.evaluations if refine else 0)
        genome: Genome
        if config.search:
            genome = GateGenome(template, config.search)
        else:
            genome = AngleGenome(template, config, self.features)
        self._require_narrow(genome)
        batches = self._search(genome, config.optimizer, config.settings, config.evaluations)
        found = self._best(genome, batches, budget)
        if not refine:
            return found
        loose = parameterised(found.program.pruned())
        if not loose.weights and not config.output_scale:
            return found  # a structure of CNOTs alone has no angle to refine
        genome = AngleGenome(loose, config, self.features)
        batches = self._search(genome, refine.optimizer, refine.settings, refine.evaluations)
        return self._best(genome, batches, budget, found)

    def _require_narrow(self, genome: Genome) -> None:
        """Refuses a fit that would call qsim for most candidates and samples, and so take days."""
        from metavqc.engine.evaluation import WIDEST_STATE, Evaluator

        typical = genome.decode(np.random.default_rng(0).random((3, len(genome.x0)))).program
        if self.config.backend != "fast" or typical.qubits <= WIDEST_STATE:
            return
        plan = Evaluator(typical.gates, typical.terms, typical.amplitudes, typical.qubits, 0)
        if len(plan.wide) >= 2:
            raise UserError(
                f"this circuit entangles more than the limit of {WIDEST_STATE} qubits, so each "
                "candidate and sample needs a simulator call; use fewer qubits, classes, layers "
                "or gates, or pass --backend qsim with a small budget"
            )

    def _search(self, genome: Genome, name: str, settings: Mapping[str, Any], left: int) -> Batches:
        fitness = Fitness(genome, self.config, self.features, self.labels)
        search = optimizer(name, genome.x0, seed=self.config.seed, bounds=genome.bounds, **settings)
        while left and not search.done:
            candidates = search.ask()[:left]
            scores = self.journal.score(fitness, candidates)
            yield candidates, scores, len(candidates)
            left -= len(candidates)
            if left:
                search.tell(scores)

    def _descend(self, genome: AngleGenome) -> Batches:
        fitness = Fitness(genome, self.config, self.features, self.labels)
        for vector in adam.descend(genome, self.config, self.features, self.labels, self.journal):
            yield vector[None], fitness(vector[None]), adam.epoch_cost(genome)

    def _best(
        self, genome: Genome, batches: Batches, budget: int, earlier: Champion | None = None
    ) -> Champion:
        """The best of `batches`, unless the champion of an earlier stage is as good."""
        trace, spent, vector = self.trace, self.trace.spent, None
        best = trace.best[-1] if earlier else -np.inf
        for candidates, scores, cost in batches:
            spent += cost
            if scores[top := scores.argmax()] > best:
                vector, best = candidates[top].copy(), float(scores[top])
                trace.evaluations.append(spent)
                trace.best.append(best)
            self.advance(spent / budget)
        if spent > trace.spent:
            trace.evaluations.append(spent)
            trace.best.append(best)
        if vector is None:
            assert earlier is not None
            return earlier
        champion = genome.decode(vector[None])[0]
        return replace(champion, program=without_idle(champion.program))


def _mean(traces: list[Trace]) -> Trace:
    """Separate fits as if they had advanced in step: total evaluations and mean fitness."""
    points = np.unique(np.concatenate([trace.evaluations for trace in traces]))
    points = points[points >= max(trace.evaluations[0] for trace in traces)]
    spent = sum(np.minimum(points, trace.spent) for trace in traces)
    best = [np.array(t.best)[np.searchsorted(t.evaluations, points, "right") - 1] for t in traces]
    return Trace(np.asarray(spent).tolist(), np.mean(best, axis=0).tolist())

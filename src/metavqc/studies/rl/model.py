"""A trained policy, as `metavqc.load` returns it."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from metavqc.engine.program import Program
from metavqc.errors import UserError
from metavqc.store.files import Arrays
from metavqc.store.runs import Run
from metavqc.studies.rl.agent import Agent
from metavqc.studies.rl.config import Config

if TYPE_CHECKING:
    import cirq
    import gymnasium


class Policy:
    """Observations are those of `make_env()`, flat or in their own shape."""

    def __init__(self, config: Config, champion: Arrays) -> None:
        self.config, self.weights = config, champion["weights"]
        self.agent = Agent(config.task.policy, champion, shots=config.shots)
        self.program = self.agent.program
        self._W = self.weights[None]

    @classmethod
    def from_run(cls, run: Run) -> Self:
        return cls(Config.parse(run.record["config"], "config"), run.arrays["champion"])

    def make_env(self) -> "gymnasium.Env":
        """The real environment, set up as in training."""
        from metavqc.environments.real import make_env

        return make_env(self.config.task)

    def act(self, observation: Any, rng: np.random.Generator | int | None = None) -> Any:
        """The action for one observation. `rng` draws softmax actions and shots."""
        rng, spaces = np.random.default_rng(rng), self.agent.spaces
        actions = self.agent.actions(self._W, spaces.rows([observation]), rng.random(1), rng)
        return spaces.native_actions(actions)[0]

    def expectations(self, X: Any) -> np.ndarray:
        """[samples, observables], without shot noise."""
        return self.agent.expectations(self._W, self.agent.spaces.rows(X)[None])[0]

    def action_probabilities(self, X: Any) -> np.ndarray:
        """[samples, actions], without shot noise."""
        if self.agent.spaces.action_box:
            raise UserError("this policy's actions are continuous, and have no probabilities")
        return self.agent.chances(self.weights, self.agent.spaces.rows(X))

    def circuit(self, x: Any) -> "cirq.Circuit":
        """The bound circuit for one observation, in rotations and CNOTs."""
        inputs = self.agent.encoder(self._W, self.agent.spaces.rows([x])[None])[0, 0]
        return self._quantum().to_cirq(self.weights[self.agent.angles], inputs)

    @property
    def observables(self) -> "list[cirq.PauliString]":
        return self._quantum().observables()

    def _quantum(self) -> Program:
        if self.program is None:
            raise UserError("this policy is the classical control, which has no circuit")
        return self.program

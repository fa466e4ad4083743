"""Compiles a task once, so that its training runs need not import Cirq."""

from metavqc.environments.spaces import Spaces
from metavqc.environments.survey import survey
from metavqc.store.files import Arrays, pack_json
from metavqc.studies.rl.config import TaskSpec
from metavqc.studies.rl.template import policy_template


def prepare(task: TaskSpec) -> Arrays:
    """The Program, the state table if there is one, and `info`: spaces and reference returns."""
    info, arrays = survey(task, task.policy.actions, task.policy.one_hot)
    template = policy_template(task.policy, Spaces(**info["spaces"]))
    program = template.compiled().to_arrays() if template else {}
    return {**program, **arrays, "info": pack_json(info)}

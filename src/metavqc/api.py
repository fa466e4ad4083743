"""Opens a stored run as the model that it trained."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from metavqc.errors import UserError
from metavqc.store.runs import read_run

if TYPE_CHECKING:
    from metavqc.studies.classification.model import Classifier
    from metavqc.studies.rl.model import Policy


def load(folder: str | PathLike[str]) -> "Policy | Classifier":
    """The champion of the run in `folder`."""
    run = read_run(Path(folder))
    if run.record["study"] == "rl":
        from metavqc.studies.rl.model import Policy

        return Policy.from_run(run)
    if run.record["study"] == "classification":
        from metavqc.studies.classification.model import Classifier

        return Classifier.from_run(run)
    raise UserError(f"{folder} holds a {run.record['study']} run, which has no model")

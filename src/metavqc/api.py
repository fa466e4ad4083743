"""Trains and opens single runs. The commands are thin on these functions."""

import json
import os
import uuid
from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from metavqc import callables
from metavqc.circuits.custom import is_qasm
from metavqc.errors import UserError
from metavqc.layout import RAW
from metavqc.params import load_section
from metavqc.plugins import is_plugin
from metavqc.schema import merge, nest
from metavqc.sources import Sources, fingerprint
from metavqc.store import files, journal, runs

if TYPE_CHECKING:
    from metavqc.studies.classification.model import Classifier
    from metavqc.studies.rl.model import Policy
    from metavqc.training.settings import RunConfig

Place = str | os.PathLike[str]
Progress = Callable[[float], None]
IN_MEMORY = "samples.npz"  # the name of samples that come from no file
_MODELS = {"rl": "Policy", "classification": "Classifier"}


def load(
    folder: Place, *, point: int | None = None, data: Place | None = None
) -> "Policy | Classifier":
    """The champion of the run in `folder`, or that `point` of a search's front.csv.

    An SVC on a user's own data reads that file again, and `data` says where it lies now.
    """
    from metavqc.studies.points import at_point

    run = at_point(runs.read_run(Path(folder)), point)
    if (study := run.record["study"]) not in _MODELS:
        raise UserError(f"{folder} holds a {study} run, which has no model")
    kind = getattr(import_module(f"metavqc.studies.{study}.model"), _MODELS[study])
    return kind.from_run(run, Path(data) if data else None)


def train_policy(
    environment: str | Callable[..., Any],
    *,
    out: Place | None = None,
    optimizer: str | type | None = None,
    preset: str = "tuned",
    seed: int = 0,
    params: Place | None = None,
    overrides: Mapping[str, Any] | None = None,
    force: bool = False,
    progress: Progress | None = None,
    **settings: Any,
) -> "Policy":
    """Trains a policy, as `metavqc rl` does, and stores its run in `out` if that is given.

    Args:
        environment: A Gymnasium id; or an environment's class or function, or its `module:object`.
        optimizer: A name, or a subclass of `Optimizer`. None is the preset's default.
        params: A params.yaml to take the preset from, in place of the package's.
        overrides: Settings by dotted key, as `--set` takes them.
        force: Whether to replace another run in `out`.
        progress: Is told the share of the budget that is spent.
        settings: More of them, such as `steps=10_000` or `layers=3`.
    """
    from metavqc.studies.rl.model import Policy

    if not (isinstance(environment, str) or callable(environment)):
        raise UserError(
            "training makes many copies of an environment, so give its id, its class or a "
            f"function that returns one, not {type(environment).__name__}"
        )
    given = merge(nest(overrides or {}), nest(settings))
    config = resolve("rl", environment, preset, optimizer, seed, params, given)

    def run_it(**resuming: Any) -> runs.Run:
        from metavqc.studies.rl.prepare import prepare
        from metavqc.studies.rl.train import require_used, train

        prepared = prepare(config.task)
        require_used(given, prepared)
        return train(config, prepared, progress=progress, **resuming)

    return Policy(_stored(out, config, force, run_it))


def train_classifier(
    dataset: Any,
    y: Any = None,
    *,
    out: Place | None = None,
    optimizer: str | type | None = None,
    preset: str = "tuned",
    seed: int = 0,
    params: Place | None = None,
    overrides: Mapping[str, Any] | None = None,
    data: Place = RAW,
    groups: Any = None,
    force: bool = False,
    progress: Progress | None = None,
    **settings: Any,
) -> "Classifier | list[Classifier]":
    """Trains a classifier, as `metavqc classify` does. With `folds=K` it returns one for each.

    Args:
        dataset: A set's name, a file or folder, or `(X, y)`. `X, y` may also come apart.
        data: Where downloaded sets are.
        groups: With samples in memory, a value for each. Equal ones share a split.
        settings: Such as `label="diagnosis"`, `gates=10` or `evaluations=2000`.

    `train_policy` explains the others. A fold's run goes to `out`/fold-N.
    """
    from metavqc.classification.data.prepare import prepare, prepare_samples
    from metavqc.studies.classification.model import Classifier
    from metavqc.studies.classification.settings import folds_of
    from metavqc.studies.classification.train import train
    from metavqc.training.loop import part_of

    named = isinstance(dataset, str | os.PathLike)
    samples = dataset if y is None else (dataset, y)
    if not (named and y is None) and not (isinstance(samples, tuple | list) and len(samples) == 2):
        raise UserError("give a data set's name, a file or folder, or samples and labels as (X, y)")
    if named and groups is not None:
        raise UserError("groups is for samples in memory; name a file's column with group=")
    source, given = (
        os.fspath(dataset) if named else IN_MEMORY,
        merge(nest(overrides or {}), nest(settings)),
    )
    whole = resolve("classification", source, preset, optimizer, seed, params, given)
    configs, models = folds_of(whole), []
    folders = [out and Path(out, "" if c is whole else f"fold-{c.data.fold}") for c in configs]
    others = _other_runs(Path(out), folders, force) if out else []
    for i, (config, folder) in enumerate(zip(configs, folders, strict=True)):
        spec = config.data
        if named:
            features = prepare(spec, Path(data))
        else:
            features = prepare_samples(samples[0], samples[1], spec, groups)
        run_it = partial(train, config, features, None, progress=part_of(progress, i, len(configs)))
        # Unlike a file that has been edited, other samples in memory are another run.
        same = {} if named else {"data_checksum": files.unpack_json(features["info"])["checksum"]}
        models.append(Classifier(_stored(folder, config, force, run_it, same), features["train_x"]))
    for other in others:
        runs.delete_run(other)
    return models if len(models) > 1 else models[0]


def resolve(
    study: str,
    problem: Any,
    preset: str,
    optimizer: Any,
    seed: int,
    params: Place | None,
    overrides: Mapping[str, Any],
) -> Any:
    """A single run's settings."""
    section = load_section(study, Path(params) if params else None)
    if params:
        section.check()
    problem, optimizer = callables.name_of(problem), callables.name_of(optimizer)
    return section.resolve(preset, problem, optimizer, seed, callables.named(overrides))


def _other_runs(out: Path, wanted: list[Any], force: bool) -> list[Path]:
    """Those in `out` or its folds that would pass for a part of the new result."""
    found = [path for path in (out, *sorted(out.glob("fold-*"))) if (path / runs.RECORD).exists()]
    if (others := [path for path in found if path not in wanted]) and not force:
        raise UserError(f"{others[0]} holds another run; choose another folder or pass --force")
    return others


def _stored(
    out: Place | None,
    config: "RunConfig",
    force: bool,
    train: Callable[..., runs.Run],
    same: Mapping[str, Any] | None = None,
) -> runs.Run:
    """Trains, from a checkpoint or from a run on a smaller budget in `out`, and stores the run."""
    if out is None:
        return train()
    folder, dumped = Path(out), config.model_dump(mode="json")
    checkpoint = journal.folder_for(folder, dumped)

    def replaces(record: Mapping[str, Any]) -> bool:
        alike = record["config"] == dumped or config.extends(record["config"])
        # The names of two lambdas may be equal, whatever they do.
        alike = alike and not any(map(callables.is_kept, config.plugins()))
        return alike and (same or {}).items() <= record.items()

    # A checkpoint shows that the files beside it are this run's own, from a kill while writing.
    if not (force or (checkpoint.exists() and not (folder / runs.RECORD).exists())):
        runs.require_free(folder, replaces)
    run = train(checkpoint=checkpoint, earlier=[folder], code=_code(config))
    checkpoint.mkdir(parents=True, exist_ok=True)
    runs.write_run(folder, run)
    journal.discard(checkpoint)
    return run


def _code(config: "RunConfig") -> str:
    """Stands for a user's code and files, so that scores from before an edit are not used again."""
    plugins = list(filter(is_plugin, config.plugins()))
    if not all(map(callables.has_file, plugins)):
        return uuid.uuid4().hex
    found = Sources().reach(name.partition(":")[0] for name in plugins).files
    paths = [*config.files(), *map(Path, filter(is_qasm, config.plugins()))]
    sums = [fingerprint(path) for path in paths if path.is_file()]
    return json.dumps([sorted((name, checksum) for name, (_, checksum) in found.items()), sums])

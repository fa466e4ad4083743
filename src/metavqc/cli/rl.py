"""`metavqc rl`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from metavqc.cli import shared

if TYPE_CHECKING:
    from metavqc.store.runs import Run


def rl(
    environment: shared.Environment,
    out: shared.Out,
    optimizer: shared.OptimizerOption = None,
    preset: shared.Preset = "tuned",
    seed: shared.SeedOption = 0,
    steps: Annotated[
        int | None, typer.Option(metavar="N", help="Budget in environment steps.")
    ] = None,
    seconds: Annotated[
        float | None, typer.Option(metavar="S", help="Budget in seconds, in place of steps.")
    ] = None,
    backend: shared.BackendOption = None,
    assignments: shared.Set = None,
    params: shared.Params = None,
    force: shared.Force = False,
) -> None:
    """Train a policy on a Gymnasium environment."""
    from metavqc.params import load_section

    given = {"steps": steps, "seconds": seconds, "backend": backend}
    overrides = shared.overrides(assignments) | {k: v for k, v in given.items() if v is not None}
    config = load_section("rl", params).resolve(preset, environment, optimizer, seed, overrides)
    label = f"{environment}, {config.optimizer}"

    def run_it(checkpoint: Path) -> "Run":
        from metavqc.studies.rl.prepare import prepare
        from metavqc.studies.rl.train import train

        with shared.progress(label, config.seconds or config.steps) as advance_to:
            return train(config, prepare(config.task), checkpoint=checkpoint, progress=advance_to)

    run = shared.stored_run(out, config.model_dump(mode="json"), force, run_it)
    record = run.record
    low, high = record["held_out_interval"]
    count = record["held_out_episodes"]
    method = f"95% interval {low:.4g} to {high:.4g}, {count:,} episodes" if count else "exact"
    print(f"{label} ({config.preset}): {record['steps']:,} steps in {run.times['seconds']:.1f} s")
    print(f"  held-out return   {record['held_out']:.4g} ({method})")
    print(f"  best in training  {record['train_best']:.4g}")
    print(f"  random actions    {record['random_actions']:.4g}")
    print(f"  saved in {out}")

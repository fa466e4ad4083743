"""`metavqc rl`."""

from typing import Annotated

import typer

from metavqc.cli import shared


def rl(
    environment: Annotated[
        str, typer.Argument(metavar="ENV_ID", help="A Gymnasium id, or your own as module:object.")
    ],
    out: shared.Out,
    optimizer: shared.OptimizerOption = None,
    preset: shared.Preset = "tuned",
    seed: shared.SeedOption = 0,
    steps: Annotated[
        int | None, typer.Option(metavar="N", help="Budget in environment steps.")
    ] = None,
    seconds: shared.Seconds = None,
    stop_at: Annotated[
        str | None,
        typer.Option(metavar="RETURN|threshold", help="Stop once a policy holds this return."),
    ] = None,
    backend: shared.BackendOption = None,
    assignments: shared.Set = None,
    params: shared.Params = None,
    force: shared.Force = False,
) -> None:
    """Train a policy on a Gymnasium environment."""
    from metavqc.api import train_policy

    given = {"steps": steps, "seconds": seconds, "stop_at": stop_at, "backend": backend}
    with shared.progress(environment) as advance_to:
        policy = train_policy(
            environment,
            out=out,
            optimizer=optimizer,
            preset=preset,
            seed=seed,
            params=params,
            overrides=shared.overrides(assignments, given),
            force=force,
            progress=advance_to,
        )
    record, config = policy.record, policy.config
    low, high = record["held_out_interval"]
    count, threshold = record["held_out_episodes"], record["threshold"]
    method = f"95% interval {low:.4g} to {high:.4g}, {count:,} episodes" if count else "exact"
    early = ", stopped early" if record["stopped_at_threshold"] else ""
    print(
        f"{environment}, {config.method} ({config.preset}): {record['steps']:,} steps "
        f"in {policy.run.times['seconds']:.1f} s{early}"
    )
    if policy.run.front:
        print(f"  {shared.front(policy.run)}")
    if config.device:
        print(f"  {shared.emulation(record['config'])}")
    print(f"  held-out return   {record['held_out']:.4g} ({method})")
    if threshold is not None:
        verdict = "reached" if record["held_out"] >= threshold else "not reached"
        if (best := record["best_possible"]) is not None and best < threshold:
            verdict += f"; the best possible is {best:.4g}"
        print(f"  reward threshold  {threshold:.4g}: {verdict}")
    print(f"  best in training  {record['train_best']:.4g}")
    print(f"  random actions    {record['random_actions']:.4g}")
    print(f"  {shared.size(record, quantum=bool(policy.program))}")
    print(f"  saved in {out}")

"""The `discover` command. Only this package knows Hydra.

Nothing here imports NumPy until a job starts, so that help and mistakes are quick, and a
launcher's thread limits are in place first.
"""

import gc
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version

import hydra
from omegaconf import DictConfig

from eqdiscover.cli import arguments, experiments, messages, sweep

INTERRUPTED = 130
_errors: list[Exception] = []


@hydra.main(config_path="pkg://eqdiscover.conf", config_name="config", version_base="1.3")
def _task(config: DictConfig) -> None:
    from eqdiscover.cli.job import run_job

    try:
        run_job(config)
    except Exception as error:  # raised through Hydra, it would come with a list of overrides
        _errors.append(error)


def _launch() -> None:
    try:
        _task()
    except sweep.Refusal as refusal:
        _errors.append(refusal.error)
    except Exception as error:
        sweep.await_other_tasks(error)
        raise
    if _errors:
        raise _errors.pop()


def main(argv: Sequence[str]) -> int:
    """Run the command with these arguments, and return its exit status."""
    if "--version" in argv:
        print(f"eqdiscover {version('eqdiscover')}")
        return 0
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises its errors, and prints none
    messages.register_resolvers()
    experiments.register()
    status, outer_argv = 0, sys.argv
    try:
        sys.argv = ["discover", *arguments.for_hydra(argv)]
        _launch()
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        status = INTERRUPTED
    except Exception as error:
        message = messages.explain(error, sys.argv[1:])
        if message is None:
            raise
        print(f"error: {message}", file=sys.stderr)
        status = 1
    finally:
        sys.argv = outer_argv
        failed_jobs = sweep.finish()
    return status or int(failed_jobs > 0)


def run() -> None:
    """The console script."""
    for stream in (sys.stdout, sys.stderr):  # a name that the terminal cannot encode is no error
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    # Imports make a great many lasting objects, which the collector would go over again and again.
    gc.set_threshold(100_000)
    status = main(sys.argv[1:])
    gc.freeze()
    sys.exit(status)

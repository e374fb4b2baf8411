"""Checks the tracer on random programs. A program that fails is kept, with its log and its trace."""
import argparse
import os
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from harness.paths import BUILD
from harness.targets import TARGETS
from harness.tracer import Tracer

from .model import Hazard
from .toolchain import COMPILERS
from .trial import Settings, Trial


def failure_of(seed: int, settings: Settings) -> str:
    trial = Trial(seed, settings)
    folder = BUILD / "random" / str(seed)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    try:
        trial.check(Tracer(folder))
    except (AssertionError, subprocess.TimeoutExpired) as error:
        return f"FAIL {trial.description}\n  {str(error).strip()}\n  kept in {folder}"
    shutil.rmtree(folder)
    return ""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="generator", description=__doc__)
    parser.add_argument("--first", type=int, default=1, help="the first seed")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--target", action="append", choices=TARGETS, help="default: all")
    parser.add_argument("--compiler", action="append", choices=COMPILERS, help="default: all")
    parser.add_argument("--without", action="append", choices=[hazard.name.lower() for hazard in Hazard],
                        default=[], help="leave a hazard out")
    parser.add_argument("--patch", action="store_true", help="build uninstrumented, and record with -P")
    parser.add_argument("--values", action="store_true", help="record with -a, and check the values")
    parser.add_argument("--filters", type=int, default=1, help="how many random filters to try")
    parser.add_argument("--record", default="", metavar="OPTIONS", help="more options for record")
    parser.add_argument("--behaviour-only", action="store_true", help="don't compare the trace with the log")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    settings = Settings(targets=[TARGETS[name] for name in arguments.target or TARGETS],
                        compilers=arguments.compiler or list(COMPILERS),
                        without=[Hazard[name.upper()] for name in arguments.without],
                        patch=arguments.patch, values=arguments.values, filters=arguments.filters,
                        record_options=shlex.split(arguments.record), behaviour_only=arguments.behaviour_only)
    seeds = range(arguments.first, arguments.first + arguments.count)
    failed = 0
    with ProcessPoolExecutor(arguments.jobs) as pool:
        for done, failure in enumerate(pool.map(partial(failure_of, settings=settings), seeds), 1):
            if failure:
                failed += 1
                print(failure, flush=True)
            if sys.stderr.isatty():
                print(f"{done} of {len(seeds)}", end="\r", file=sys.stderr)
    print(f"{len(seeds) - failed} passed, {failed} failed")
    return 1 if failed or not seeds else 0


if __name__ == "__main__":
    sys.exit(main())

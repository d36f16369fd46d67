"""Run replicates in parallel, and publish the tables."""

import argparse
import zlib
from functools import cache, partial
from multiprocessing import Pool
from pathlib import Path

import numpy as np
import pandas as pd

RESULTS = Path(__file__).parents[2] / "docs" / "results"


def _one(function, settings, key, replicate):
    return function(np.random.default_rng([key, replicate]), **settings)


@cache
def _workers():
    """They are kept, since ppi_py takes seconds to compile in each new process."""
    return Pool()


def replicate(function, reps, **settings):
    """A row for each replicate. Each setting has its own repeatable stream of seeds."""
    key = zlib.crc32(repr((function.__name__, settings)).encode())
    return pd.DataFrame(_workers().map(partial(_one, function, settings, key), range(reps), 5))


def rate(hits):
    """A proportion with its Monte Carlo error."""
    share = np.mean(hits)
    return f"{share:.3f} ({np.sqrt(share * (1 - share) / len(hits)):.3f})"


def main(*tables):
    """Each table is a function of the number of replicates, whose default is the published one."""
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", help=", ".join(t.__name__ for t in tables))
    parser.add_argument("--reps", type=int, help="a trial run, which leaves the manual alone")
    args = parser.parse_args()
    for table in tables:
        if table.__name__ in args.names or not args.names:
            frame = pd.DataFrame(table(args.reps) if args.reps else table())
            print(frame.to_string(index=False), end="\n\n", flush=True)
            if not args.reps:
                frame.to_csv(RESULTS / f"{table.__name__}.csv", index=False)

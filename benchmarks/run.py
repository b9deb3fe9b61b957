"""Runs warpbook and its peers side by side on two threads, and prints medians and ratios.

Start it with scripts/benchmark, which installs the peers and builds our side.
"""

import argparse
import csv
import io
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

import kernel
import numpy as np
import rows

ROOT = Path(__file__).parents[1]
BUILD = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve() / "debug"
PEERS = [sys.executable, str(Path(__file__).with_name("peers.py"))]
COLUMNS = [
    "Work",
    "Peer",
    "Ours",
    "Theirs",
    "Ratio",
    "Our MB",
    "Their MB",
    "RMSE, ours over theirs",
]

Command = Sequence[str | Path]
Figures = dict[str, float]


def once(command: Command) -> Figures:
    """What a contender prints, with its peak memory."""
    # A child's peak starts from its parent's size, so a small process stands between us and it.
    spawn = "os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:])"
    meter = f"import os, sys; print(os.wait4({spawn}, 0)[2].ru_maxrss)"
    threads = dict.fromkeys(["RAYON_NUM_THREADS", "POLARS_MAX_THREADS", "OMP_NUM_THREADS"], "2")
    printed = subprocess.check_output(
        [sys.executable, "-Sc", meter, *command], env=os.environ | threads
    )
    figures, kibibytes = printed.splitlines()
    return {**json.loads(figures), "megabytes": int(kibibytes) * 1024 / 1e6}


def medians(contenders: dict[str, Command], runs: int) -> dict[str, Figures]:
    """They take turns, so that a busy spell falls on all of them."""
    rounds = [{name: once(command) for name, command in contenders.items()} for _ in range(runs)]
    return {
        name: {key: median(each[name][key] for each in rounds) for key in rounds[0][name]}
        for name in contenders
    }


def compare(work: str, results: dict[str, Figures], key: str = "seconds") -> Iterator[list[str]]:
    ours = results["warpbook"]
    for peer, theirs in results.items():
        if peer != "warpbook":
            times = [
                f"{it[key]:.2f} s" if key == "seconds" else f"{1e3 * it[key]:.2f} ms"
                for it in (ours, theirs)
            ]
            memory = [f"{it['megabytes']:.0f}" if key == "seconds" else "" for it in (ours, theirs)]
            yield [
                work,
                peer,
                *times,
                f"{theirs[key] / ours[key]:.1f}",
                *memory,
                f"{ours['rmse'] / theirs['rmse']:.3f}",
            ]


def speedup_folder() -> Path:
    printed = subprocess.check_output(
        [BUILD / "warpbook", "data", "fetch", "speedup", "--format", "csv"], text=True
    )
    return Path(next(csv.DictReader(io.StringIO(printed)))["folder"])


def trees(scratch: Path, times: int, runs: int) -> Iterator[list[str]]:
    def race(train: rows.Rows, test: rows.Rows, model: str, peers: list[str]) -> dict[str, Figures]:
        train.tofile(scratch / "train")
        test.tofile(scratch / "test")
        job: Command = [scratch / "train", scratch / "test", str(train.shape[1] - 1), model]
        contenders: dict[str, Command] = {peer: [*PEERS, peer, *job] for peer in peers}
        return medians({"warpbook": [BUILD / "examples/tree_speed", *job], **contenders}, runs)

    _, everything = next(rows.subsets(rows.speedup(speedup_folder())))
    test, train = np.split(
        np.random.RandomState(42).permutation(everything), [len(everything) // 5]
    )
    train = rows.enlarged(train, times)
    yield from compare(
        f"Forest, {len(train):,} rows", race(train, test, "forest", ["scikit-learn"])
    )

    train, test = rows.sweep(1, 2880 * times), rows.sweep(2, 320)
    deep = race(train, test, "16", ["XGBoost"])
    yield from compare(f"Depth 16, {len(train):,} rows", deep)
    yield from compare("Scoring 128 with that model", deep, "scoring")
    yield from compare(
        f"Depth 8, {len(train):,} rows", race(train, test, "8", ["XGBoost", "LightGBM"])
    )


def study(runs: int) -> Iterator[list[str]]:
    contenders: dict[str, Command] = {
        "warpbook": [BUILD / "examples/study_speed"],
        "pandas and scikit-learn": [*PEERS, "study", speedup_folder()],
    }
    yield from compare("The speedup study's 22 fits", medians(contenders, runs))


def show(columns: list[str], lines: Iterator[list[str]]) -> None:
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for line in lines:
        print(f"| {' | '.join(line)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=["trees", "study", "kernel"], action="append")
    parser.add_argument("--runs", type=int, default=3, help="of each contender (default 3)")
    parser.add_argument(
        "--times", type=int, default=1, help="multiplies the trees' rows (default 1)"
    )
    parser.add_argument(
        "--stock", action="store_true", help="build stock evcxr as the kernel's peer"
    )
    options = parser.parse_args()
    if min(options.runs, options.times) < 1:
        parser.error("--runs and --times are at least 1")
    wanted = options.only or ["trees", "study", "kernel"]
    if "trees" in wanted:
        with tempfile.TemporaryDirectory() as scratch:
            show(COLUMNS, trees(Path(scratch), options.times, options.runs))
    if "study" in wanted:
        show(COLUMNS, study(options.runs))
    if "kernel" in wanted:
        peer = BUILD.with_name("peers") / "evcxr" if options.stock else None
        show(["Kernel", "Ours", "Stock evcxr", "Ratio"], kernel.measure(ROOT, peer, options.runs))


if __name__ == "__main__":
    main()

"""The rows that both sides of a benchmark learn from. The last column is the target."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

Rows = NDArray[np.float64]

CANDIDATES = 128
OPERATIONS = ["addition", "multiplication", "subtraction", "reduction"]
# The speedup study's memory sizes and clocks.
GPUS = {
    "GPU_2": (11081664, 7000000),
    "GPU_3": (12339520, 850000),
    "GPU_4": (12493056, 1215500),
    "GPU_5": (12158272, 10501000),
}
FEATURES = ["ProblemSize", "ThreadsPerBlock", "NumBlocks", "Alignment", "global_mem", "clock_rate"]
TARGET = "Avg_Speedup"


def speedup(folder: Path) -> pd.DataFrame:
    """The speedup study's runs, with its features."""
    files = (folder / f"results/{op}/results_{op}_{gpu}.csv" for op in OPERATIONS for gpu in GPUS)
    runs = pd.concat(map(pd.read_csv, files), ignore_index=True)
    runs["Alignment"] = runs["Alignment"] == "good"
    runs[["global_mem", "clock_rate"]] = [GPUS[gpu] for gpu in runs["GPU"]]
    return runs.join(pd.get_dummies(runs["Operation"]))


def subsets(runs: pd.DataFrame) -> Iterator[tuple[str, Rows]]:
    """The study's eleven subsets."""
    is_matrix, size = runs["multiplication"], runs["ProblemSize"]
    for name in ["everything", *OPERATIONS]:
        own = np.ones(len(runs), bool) if name == "everything" else runs[name]
        columns = FEATURES + (sorted(OPERATIONS) if name == "everything" else []) + [TARGET]
        cuts = {"all": runs[own]}
        for cut, edge in [("big", 1000), ("bigger", 1500)][: 1 + (name == "multiplication")]:
            cuts[cut] = pd.concat(
                [runs[own & is_matrix & (size > edge)], runs[own & ~is_matrix & (size > 1e6)]]
            )
        for cut, rows in cuts.items():
            yield f"{name}_{cut}", rows[columns].to_numpy(float)


def enlarged(rows: Rows, times: int) -> Rows:
    """`rows`, and simulated copies whose size, blocks and target are each moved by up to 5%."""
    more = np.tile(rows, (times - 1, 1))
    more[:, [0, 2, -1]] *= np.random.RandomState(0).uniform(0.95, 1.05, (len(more), 3))
    return np.vstack([rows, more])


def sweep(seed: int, problems: int) -> Rows:
    """A simulated GEMM sweep, as in crates/trees/tests/boost/sweep.rs."""
    draws = np.random.RandomState(seed).rand(problems, 2 + CANDIDATES)
    m, n = (np.repeat(576 + 128 * np.floor(60 * draws[:, axis]), CANDIDATES) for axis in (0, 1))
    config = np.tile(np.arange(CANDIDATES), problems)
    side, tile_m, tile_n = 16 << (config // 64), 1 + config % 4, 1 + config // 4 % 4
    wave_m, wave_n = np.array([(4, 1), (2, 2), (1, 4), (1, 1)])[config // 16 % 4].T
    height, width = side * tile_m * wave_m, side * tile_n * wave_n
    waves = np.ceil(np.ceil(m / height) * np.ceil(n / width) / 104)
    reuse = height * width / (height + width)
    speed = 150_000 * m * n / (waves * 104 * height * width) * reuse / (reuse + 40)
    speed *= 0.97 + 0.06 * draws[:, 2:].ravel()
    columns: list[ArrayLike] = [
        m,
        n,
        4096,
        side,
        side,
        256 / side,
        1,
        1,
        tile_m,
        tile_n,
        wave_m,
        wave_n,
        speed,
    ]
    return np.column_stack(np.broadcast_arrays(*columns))

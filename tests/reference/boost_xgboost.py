"""XGBoost's side of the boosting comparison. Needs pandas, xgboost and PYTHONPATH=benchmarks.

It rewrites the scores that crates/trees/tests/boost/reference.rs checks.
"""

from pathlib import Path

import numpy as np
import xgboost as xgb
from rows import sweep

FIXTURE = Path(__file__).parents[2] / "crates/trees/tests/boost/xgboost.csv"
GROUP = 128
STUDY = {
    "eta": 0.05,
    "max_depth": 16,
    "min_child_weight": 5,
    "alpha": 0.5,
    "gamma": 0.1,
    "subsample": 0.8,
    "colsample_bytree": 0.8,
}
RANK = {
    "objective": "rank:ndcg",
    "ndcg_exp_gain": False,
    "lambdarank_pair_method": "topk",
    "lambdarank_num_pair_per_sample": 8,
    "min_child_weight": 0.1,
    "eval_metric": "ndcg@8",
}
CASES = {
    "squared": {},
    "penalised": {"lambda": 20, "alpha": 30_000, "gamma": 1e8, "min_child_weight": 30},
    "leaves": {"max_depth": 0, "max_leaves": 24, "grow_policy": "lossguide"},
    "weighted": {},
    "missing": {},
    "continuous": {},
    "absolute": {"objective": "reg:absoluteerror"},
    "quantile": {"objective": "reg:quantileerror", "quantile_alpha": 0.8},
    "rank": RANK,
    "study": {**STUDY, "eta": 0.1},
    "dart": {"booster": "dart", "rate_drop": 0.1, "skip_drop": 0.5},
}
# These depend on the seed, so both sides average over several.
SEEDS = {"study": 8, "dart": 8}


def rows(case, seed, problems):
    cells = sweep(seed, problems)
    x, y = cells[:, :-1], cells[:, -1]
    draws = np.random.RandomState(seed + 100).rand(*x.shape)
    if case == "missing":
        x[draws < 0.1] = np.nan
    if case == "continuous":
        x *= 1 + 0.1 * draws
    if case == "rank":
        y = y / np.repeat(y.reshape(-1, GROUP).max(axis=1), GROUP)
        return xgb.DMatrix(x, y, group=[GROUP] * problems)
    return xgb.DMatrix(x, y, weight=3 * draws[:, 0] if case == "weighted" else None)


def fit(settings, rounds, **data):
    """The last loss on each data set, of which the first is for training."""
    curves = {}
    evals = [(matrix, name) for name, matrix in data.items()]
    settings = {"tree_method": "hist", "nthread": 2, "seed": 42, **settings}
    xgb.train(settings, evals[0][0], rounds, evals=evals, evals_result=curves, verbose_eval=False)
    return [curve[-1] for metrics in curves.values() for curve in metrics.values()]


def write_fixture():
    lines = [f"# XGBoost {xgb.__version__}, by tests/reference/boost_xgboost.py"]
    lines.append("case,seeds,training,validation")
    for case, settings in CASES.items():
        data = {"train": rows(case, 1, 300), "test": rows(case, 2, 300)}
        seeds = SEEDS.get(case, 1)
        losses = np.mean([fit({**settings, "seed": s}, 60, **data) for s in range(seeds)], axis=0)
        training, validation = 1 - losses if case == "rank" else losses
        lines.append(f"{case},{seeds},{training:.8g},{validation:.8g}")
    FIXTURE.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    write_fixture()

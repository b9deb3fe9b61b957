"""The peers' side of each benchmark, in a process of its own. run.py starts it.

    peers.py LIBRARY TRAIN TEST FEATURES forest|DEPTH
    peers.py study FOLDER

Each imports only its own library, before its clock starts.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from time import perf_counter

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.float64]
Fit = Callable[[Rows, Rows], Callable[[Rows], Rows]]

THREADS = 2
CANDIDATES = 128
BOOSTING = {
    "learning_rate": 0.05,
    "min_child_weight": 5,
    "reg_alpha": 0.5,
    "reg_lambda": 1,
    "subsample": 0.8,
    "colsample_bytree": 0.8,
    "nthread": THREADS,
    "seed": 42,
}


def scikit_learn(_: str) -> Fit:
    from sklearn.ensemble import RandomForestRegressor

    forest = RandomForestRegressor(200, random_state=42, n_jobs=THREADS)
    return lambda x, y: forest.fit(x, y).predict


def xgboost(depth: str) -> Fit:
    from xgboost import QuantileDMatrix, train

    settings = BOOSTING | {"max_depth": int(depth), "gamma": 0.1, "tree_method": "hist"}
    return lambda x, y: train(settings, QuantileDMatrix(x, y, nthread=THREADS), 100).inplace_predict


def lightgbm(depth: str) -> Fit:
    from lightgbm import Dataset, train

    shape = {"max_depth": int(depth), "num_leaves": 2 ** int(depth), "min_data_in_leaf": 1}
    settings = BOOSTING | shape | {"min_split_gain": 0.1, "subsample_freq": 1, "verbose": -1}
    return lambda x, y: train(settings, Dataset(x, y), 100).predict


def trees(library: str, train: str, test: str, features: str, model: str) -> dict[str, float]:
    fit = {"scikit-learn": scikit_learn, "XGBoost": xgboost, "LightGBM": lightgbm}[library](model)
    rows, held = (np.fromfile(path).reshape(-1, int(features) + 1) for path in (train, test))
    x, y, held_x = rows[:, :-1].copy(), rows[:, -1].copy(), held[:, :-1].copy()
    del rows
    start = perf_counter()
    predict = fit(x, y)
    seconds, scoring, predicted = perf_counter() - start, [], []
    for problem in np.split(held_x, 1 if model == "forest" else len(held) // CANDIDATES):
        start = perf_counter()
        predicted.append(predict(problem))
        scoring.append(perf_counter() - start)
    rmse = np.sqrt(np.mean((np.concatenate(predicted) - held[:, -1]) ** 2))
    return {"seconds": seconds, "rmse": float(rmse), "scoring": float(np.median(scoring))}


def study(folder: str) -> dict[str, float]:
    import pandas as pd
    import rows
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.linear_model import LinearRegression
    from sklearn.metrics import mean_squared_error, r2_score
    from sklearn.model_selection import train_test_split
    from sklearn.preprocessing import StandardScaler

    start, figures = perf_counter(), []
    for name, cells in rows.subsets(rows.speedup(Path(folder))):
        count = 200 if name == "everything_all" else 100
        forest = RandomForestRegressor(count, random_state=42, n_jobs=THREADS)
        for model, seed in [
            (LinearRegression(), 4 if name == "addition_big" else 42),
            (forest, 42),
        ]:
            train, test = train_test_split(cells, test_size=0.2, random_state=seed)
            scaler = StandardScaler().fit(train[:, :-1])
            model.fit(scaler.transform(train[:, :-1]), train[:, -1])
            pair = test[:, -1], model.predict(scaler.transform(test[:, :-1]))
            weights = forest.feature_importances_ if model is forest else model.coef_
            figures.append(
                {"mse": mean_squared_error(*pair), "r2": r2_score(*pair), "weights": weights}
            )
    rmse = np.sqrt(pd.DataFrame(figures)["mse"].mean())
    return {"seconds": perf_counter() - start, "rmse": float(rmse), "scoring": 0}


if __name__ == "__main__":
    print(json.dumps(study(sys.argv[2]) if sys.argv[1] == "study" else trees(*sys.argv[1:])))

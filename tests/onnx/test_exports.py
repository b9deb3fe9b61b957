"""Every kind of export passes the ONNX checker, and onnxruntime predicts what warpbook does."""

import csv
import io
import os
import random
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

ROOT = Path(__file__).parents[2]
WARPBOOK = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve() / "debug/warpbook"
KERNEL = """__global__ void scale(float *a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) a[i] *= 2; }"""


def warpbook(folder, *args):
    done = subprocess.run([WARPBOOK, *args], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return list(csv.DictReader(io.StringIO(done.stdout)))


def write(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def check(model, rows, folder):
    """Returns the operators that the model uses, and our predictions."""
    onnx.checker.check_model(model, full_check=True)
    session, feed = onnxruntime.InferenceSession(model), {}
    for port in session.get_inputs():
        read = (
            str
            if port.type == "tensor(string)"
            else lambda cell: float(cell if cell != "" else "nan")
        )
        feed[port.name] = np.array([[read(row[port.name])] for row in rows])
    theirs = session.run(["prediction"], feed)[0][:, 0]

    write(folder / "rows.csv", rows)
    printed = warpbook(folder, "predict", model, "rows.csv", "--format", "csv")
    ours = [float(list(row.values())[-1]) for row in printed]
    np.testing.assert_allclose(theirs, ours, rtol=1e-4, equal_nan=False)
    return [node.op_type for node in onnx.load(model).graph.node], ours


def runs(seed, holes):
    draw = random.Random(seed)
    for _ in range(300):
        size, card, load = draw.randint(10**7, 10**9), draw.choice("abé"), draw.random()
        time = size * 1e-7 * ("abé".index(card) + 1) * (1 + load) + 500
        load = "" if holes and load > 0.8 else load
        yield {"problem size": size, "card": card, "load": load, "time": time}


@pytest.mark.parametrize("flags", [[], ["--log-target"]])
@pytest.mark.parametrize("kind", ["mean", "linear", "ridge", "lasso", "forest", "boost"])
def test_fitted_models(tmp_path, kind, flags):
    write(tmp_path / "train.csv", list(runs(0, holes=False)))
    for name in ["model.onnx", "model.json"]:
        warpbook(
            tmp_path, "fit", "train.csv", "--target", "time", "--model", kind, "--out", name, *flags
        )
    _, exported = check(tmp_path / "model.onnx", list(runs(1, holes=kind == "boost")), tmp_path)
    original = warpbook(tmp_path, "predict", "model.json", "rows.csv", "--format", "csv")
    np.testing.assert_allclose(
        exported, [float(row["predicted_time"]) for row in original], rtol=1e-9
    )


def test_nested_pipelines(tmp_path):
    with (ROOT / "tests/fixtures/model-v1-onnx.csv").open() as file:
        operators, _ = check(
            ROOT / "tests/fixtures/model-v1.onnx", list(csv.DictReader(file)), tmp_path
        )
    assert {"Log", "Div", "Exp", "TreeEnsembleRegressor"} <= set(operators)


def test_networks(tmp_path):
    (tmp_path / "k.cu").write_text(KERNEL)
    launches = [(int(1.03**step) + 64, 32 << at) for step in range(100, 500) for at in range(3)]
    timings = [
        {"kernel": "scale", "device": "rtx 4070", "n": n, "block_x": x, "time_ms": n / (40 * x)}
        for n, x in launches
    ]
    write(tmp_path / "times.csv", timings)
    train = (
        "advise train times.csv --source k.cu --alone --method ensemble --small --out model.onnx"
    )
    warpbook(tmp_path, *train.split())
    # Inputs near their training means, which the graph subtracts first, reach every regime.
    graph, draw = onnx.load(tmp_path / "model.onnx").graph, np.random.default_rng(0)
    means, scales = (onnx.numpy_helper.to_array(it) for it in graph.initializer[:2])
    cells = means + scales * draw.normal(size=(400, len(means))) * (scales != 1)
    rows = [dict(zip([port.name for port in graph.input], row, strict=True)) for row in cells]
    operators, times = check(tmp_path / "model.onnx", rows, tmp_path)
    assert operators.count("Softmax") > 1, "no specialist was kept"
    assert len(set(np.searchsorted([0.5, 5, 50, 500], times))) >= 4


def test_the_manuals_sample(tmp_path, monkeypatch):
    page = (ROOT / "docs/onnx.md").read_text()
    write(tmp_path / "runs.csv", [{"n": n, "kernel": "saxpy", "time_ms": 2} for n in range(40)])
    fit = next(line for line in page.splitlines() if line.startswith("warpbook fit"))
    warpbook(tmp_path, *fit.split()[1:])
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(page.split("```python\n")[1].split("```")[0], names)
    assert names["time_ms"].item() == pytest.approx(2)

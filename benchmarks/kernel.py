"""How long a Jupyter front end waits for the kernel, and how much memory that takes."""

import json
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from time import perf_counter

import psutil
from jupyter_client.manager import start_new_kernel

FIRST_CHART = r'warpbook::Table::from_csv("n,time\n1,2\n2,3")?.line("n", "time")'


def session(cells: list[str]) -> dict[str, float]:
    start = perf_counter()
    manager, client = start_new_kernel(kernel_name="warpbook")

    def run(code: str, since: float) -> float:
        reply = client.execute_interactive(code, timeout=600, output_hook=lambda _: None)
        if reply["content"]["status"] != "ok":
            raise RuntimeError(f"this cell failed:\n{code}\n{reply['content']}")
        return perf_counter() - since

    try:
        figures = {"Start to first chart (s)": run(FIRST_CHART, start)}
        times = [run(cell, perf_counter()) for cell in cells]
        figures["The tour's first cell (s)"] = times[0]
        figures["Its median cell (s)"] = median(times[1:])
        kernel = psutil.Process(manager.provisioner.pid)
        family = [kernel, *kernel.children(recursive=True)]
        figures["Memory after the tour, all processes (MB)"] = sum(it.memory_info().rss for it in family) / 1e6

        start = perf_counter()
        manager.restart_kernel()
        client.wait_for_ready(timeout=600)
        figures["Restart to a prompt (s)"] = perf_counter() - start
        figures["Restart to first chart (s)"] = run(FIRST_CHART, start)
        return figures
    finally:
        client.stop_channels()
        manager.shutdown_kernel()


def measure(notebook: Path, runs: int) -> Iterator[list[str]]:
    cells = json.loads(notebook.read_text())["cells"]
    code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    sessions = [session(code) for _ in range(runs)]
    for name in sessions[0]:
        yield [name, f"{median(each[name] for each in sessions):.4g}"]

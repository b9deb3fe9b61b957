"""How long a Jupyter front end waits for a kernel, and how much memory that takes."""

import json
import sys
from collections.abc import Iterator
from math import nan
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import psutil
import stock
from jupyter_client.manager import start_new_kernel
from jupyter_client.provisioning.local_provisioner import LocalProvisioner

FIRST_CHART = r'let first = warpbook::Table::from_csv("n,ms\n1,2\n2,3")?; first.line("n", "ms")'
# The peer builds polars in its first cell.
PATIENCE = 3600


class Kernel:
    def __init__(self, name: str) -> None:
        self.manager, self.client = start_new_kernel(kernel_name=name, startup_timeout=PATIENCE)

    def run(self, code: str) -> tuple[float, str]:
        """The seconds that it takes, and its output."""
        start = perf_counter()
        outputs: list[Any] = []
        reply = self.client.execute_interactive(code, timeout=PATIENCE, output_hook=outputs.append)
        shown = str([it["content"] for it in outputs if it["msg_type"] != "execute_input"])
        if reply["content"]["status"] != "ok":
            raise RuntimeError(f"this cell failed:\n{code}\n{shown}")
        return perf_counter() - start, shown

    def first_chart(self, prelude: str) -> None:
        if prelude:
            self.run(prelude)
        if "<svg" not in (shown := self.run(FIRST_CHART)[1]):
            raise RuntimeError(f"there is no chart in {shown}")

    def megabytes(self) -> float:
        assert isinstance(self.manager.provisioner, LocalProvisioner)
        kernel = psutil.Process(self.manager.provisioner.pid)
        return sum(it.memory_info().rss for it in [kernel, *kernel.children(recursive=True)]) / 1e6

    def stop(self) -> None:
        self.client.stop_channels()
        self.manager.shutdown_kernel()


def session(name: str, prelude: str, cells: list[str]) -> dict[str, float]:
    start = perf_counter()
    kernel = Kernel(name)
    try:
        kernel.first_chart(prelude)
        figures = {"Start to first chart (s)": perf_counter() - start}
        warm = (kernel.run(FIRST_CHART.replace("2,3", f"2,{ms}"))[0] for ms in range(4, 9))
        figures["Median warm cell: a table and its chart (s)"] = median(warm)
        try:
            tour = median(kernel.run(cell)[0] for cell in cells)
        except RuntimeError as error:
            # Each of the peer's cells has its own copy of polars' statics, which breaks the tour.
            if name != stock.NAME:
                raise
            print(f"the tour stopped in {name}: {error}", file=sys.stderr)
            tour = nan
        figures["Median cell of the tour (s)"] = tour
        figures["Memory by then, all processes (MB)"] = kernel.megabytes()

        start = perf_counter()
        kernel.manager.restart_kernel()
        kernel.client.wait_for_ready(timeout=PATIENCE)
        figures["Restart to a prompt (s)"] = perf_counter() - start
        kernel.first_chart(prelude)
        figures["Restart to first chart (s)"] = perf_counter() - start
        return figures
    finally:
        kernel.stop()


def measure(root: Path, peer: Path | None, runs: int) -> Iterator[list[str]]:
    """With a `peer` folder, stock evcxr_jupyter is built there and takes turns with our kernel."""
    cells = json.loads((root / "notebooks/01-tour.ipynb").read_text())["cells"]
    code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    preludes = {"warpbook": ""}
    if peer:
        stock.install(peer)
        preludes[stock.NAME] = stock.first_cell(root)
        start, kernel = perf_counter(), Kernel(stock.NAME)
        try:
            kernel.first_chart(preludes[stock.NAME])
        finally:
            kernel.stop()
        print(
            f"its first chart, with any build, took {perf_counter() - start:.0f} s", file=sys.stderr
        )
    rounds = [[session(*contender, code) for contender in preludes.items()] for _ in range(runs)]
    for name in rounds[0][0]:
        ours, *theirs = (median(it[name] for it in each) for each in zip(*rounds, strict=True))
        rest = [f"{theirs[0]:.4g}", f"{theirs[0] / ours:.1f}"] if theirs else ["", ""]
        yield [name, f"{ours:.4g}", *rest]

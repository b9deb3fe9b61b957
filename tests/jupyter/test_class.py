"""Two unprivileged users share one read-only build, as they would under JupyterHub."""

import json
import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat
import pytest

# Numbers that need no account.
STUDENTS = [61001, 61002]
CELLS = [
    "use warpbook::prelude::*; let runs = datasets::speedup()?; runs.provenance().clone()",
    ':extra cuda\nwarpbook_cuda::Source::new("__global__ void k() {}").kernels()?.len()',
    'std::fs::write(std::env::var("WARPBOOK_SHARED")? + "/kernel/note", "").is_err()',
]

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")


@pytest.fixture
def machine():
    # pytest's own folders are private.
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


def snapshot(folder):
    return {path: path.lstat().st_mtime_ns for path in folder.rglob("*")}


def find_kernelspec(shared):
    """As Jupyter does with the environment that the manual has JupyterHub set."""
    page = (Path(__file__).parents[2] / "docs/course.md").read_text()
    line = next(it for it in page.splitlines() if it.startswith("c.Spawner.environment = "))
    setting = json.loads(line.split(" = ")[1].replace("/opt/warpbook", str(shared)))
    command = ["jupyter", "kernelspec", "list", "--json"]
    found = json.loads(subprocess.check_output(command, env=os.environ | setting))
    assert Path(found["kernelspecs"]["warpbook"]["resource_dir"]).is_relative_to(shared)
    return found["kernelspecs"]["warpbook"]["spec"]


def work_as(student, spec, home):
    """Runs the cells with what the kernelspec gives, and with no Rust on the path."""
    home.mkdir(mode=0o700)
    os.chown(home, student, student)
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(it) for it in CELLS])
    nbformat.write(notebook, home / "work.ipynb")
    environment = {"HOME": str(home), "PATH": "/usr/bin:/bin", "WARPBOOK_OFFLINE": "1"}
    subprocess.run(
        [spec["argv"][0], "run", "work.ipynb"],
        cwd=home,
        env=environment | spec["env"],
        user=student,
        group=student,
        extra_groups=[],
        check=True,
    )
    cells = nbformat.read(home / "work.ipynb", 4).cells
    return [cell.outputs[-1].data["text/plain"] for cell in cells]


def test_two_students_use_one_build_and_write_only_at_home(machine):
    shared, kernel = machine / "warpbook", Path(os.environ["WARPBOOK_KERNEL"])
    fetch = [kernel.with_name("warpbook"), "data", "fetch", "speedup"]
    environment = os.environ | {"WARPBOOK_HOME": str(shared)}
    has_data = subprocess.run(fetch, env=environment, umask=0o077).returncode == 0
    assert has_data or "WARPBOOK_MIRROR" not in os.environ
    # This saves finding the standard library's source again.
    for found in Path(os.environ.get("WARPBOOK_HOME", machine)).glob("kernel/rust-src-*/lib"):
        environment["RUST_SRC_PATH"] = str(found / "rustlib/src/rust/library")
    subprocess.run([kernel, "share", shared], env=environment, umask=0o077, check=True)
    spec = find_kernelspec(shared)
    before = snapshot(shared)

    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda it: work_as(it, spec, machine / str(it)), STUDENTS))

    for student, (provenance, kernels, is_refused) in zip(STUDENTS, results, strict=True):
        assert provenance.startswith("Measured" if has_data else "Simulated")
        assert (kernels, is_refused) == ("1", "true")
        files = (machine / str(student)).rglob("*")
        assert sum(path.lstat().st_size for path in files if path.is_file()) < 1e6
    assert snapshot(shared) == before

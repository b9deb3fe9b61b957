"""Stock evcxr_jupyter, set up with care: a kept build directory, and cells unoptimised."""

import json
import os
import subprocess
import sys
from pathlib import Path
from time import perf_counter

NAME = "stock-evcxr"
VERSION = "0.22.0"
PROFILE = '[profile.dev.package."*"]\nopt-level = 1\ndebug-assertions = false\n'


def first_cell(root: Path) -> str:
    """The manual's lines for stock evcxr."""
    page = (root / "docs/install.md").read_text()
    return page.split("```evcxr\n")[1].split("```")[0].replace("/path/to/warpbook", str(root))


def install(folder: Path) -> None:
    """Builds it, the first time, and registers its kernelspec."""
    program = folder / "bin/evcxr_jupyter"
    if not program.exists():
        start = perf_counter()
        command = [
            "cargo",
            "install",
            "--locked",
            f"evcxr_jupyter@{VERSION}",
            "--root",
            str(folder),
        ]
        subprocess.run(command, check=True)
        print(f"cargo install evcxr_jupyter took {perf_counter() - start:.0f} s", file=sys.stderr)
    # Cargo looks for no enclosing workspace above target/package.
    build = folder / "target/package/cell"
    environment = {"EVCXR_TMPDIR": str(build), "EVCXR_CONFIG_DIR": str(folder)}
    # evcxr moves each compiled cell, which breaks its relative path to the standard library.
    library = subprocess.check_output(["rustc", "--print", "target-libdir"], text=True)
    environment["LD_LIBRARY_PATH"] = library.strip()
    home = Path(os.environ.get("WARPBOOK_HOME", Path.home() / ".cache/warpbook"))
    for source in home.glob("kernel/rust-src-*/lib/rustlib/src/rust/library"):
        environment["RUST_SRC_PATH"] = str(source)
    spec = {
        "argv": [str(program), "--control_file", "{connection_file}"],
        "display_name": NAME,
        "language": "rust",
        "interrupt_mode": "message",
        "env": environment,
    }
    for path, text in {
        folder / ".cargo/config.toml": PROFILE,
        build / "src/lib.rs": "",
        Path(os.environ["JUPYTER_DATA_DIR"]) / f"kernels/{NAME}/kernel.json": json.dumps(spec),
    }.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

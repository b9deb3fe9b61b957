"""What the conformance suite leaves out: interrupts, stdin, signatures and restarts."""

import queue
import subprocess
import time
from pathlib import Path

import nbformat
import pytest
from jupyter_client.manager import start_new_kernel
from jupyter_client.session import Session

TIMEOUT = 300


class Kernel:
    def __init__(self):
        self.manager, self.client = start_new_kernel(kernel_name="warpbook")

    def run(self, code, **options):
        """The reply's content, and the messages published meanwhile."""
        messages = []
        reply = self.client.execute_interactive(
            code, timeout=TIMEOUT, output_hook=messages.append, **options
        )
        return reply["content"], messages

    def value(self, code, **options):
        reply, messages = self.run(code, **options)
        assert reply["status"] == "ok", reply
        (result,) = (m for m in messages if m["msg_type"] == "execute_result")
        return result["content"]["data"]["text/plain"]

    def reply(self):
        return self.client.get_shell_msg(timeout=TIMEOUT)["content"]

    def interrupt_once(self, marker: Path):
        deadline = time.monotonic() + TIMEOUT
        while not marker.exists():
            assert time.monotonic() < deadline
            time.sleep(0.05)
        self.manager.interrupt_kernel()
        return self.reply()


@pytest.fixture(scope="module")
def kernel():
    kernel = Kernel()
    yield kernel
    kernel.client.stop_channels()
    kernel.manager.shutdown_kernel()


def test_interrupt_during_a_compile_keeps_variables(kernel, tmp_path):
    marker = tmp_path / "compiling"
    (tmp_path / "Cargo.toml").write_text(
        '[package]\nname = "slow"\nedition = "2024"\n[lib]\npath = "lib.rs"'
    )
    (tmp_path / "lib.rs").write_text("")
    (tmp_path / "build.rs").write_text(
        f'fn main() {{ std::fs::write("{marker}", "").unwrap(); loop {{ std::thread::park(); }} }}'
    )
    kernel.run("let kept = 5;")
    kernel.client.execute(f':dep slow = {{ path = "{tmp_path}" }}\n1')
    assert kernel.interrupt_once(marker)["ename"] == "Interrupted"
    assert kernel.value("kept") == "5"


def test_interrupt_stops_a_running_cell_and_the_cells_behind_it(kernel, tmp_path):
    marker = tmp_path / "running"
    kernel.client.execute(f'std::fs::write("{marker}", "")?; while true {{}}')
    kernel.client.execute("1")
    assert kernel.interrupt_once(marker)["ename"] == "Interrupted"
    assert kernel.reply()["status"] == "aborted"
    assert kernel.value("warpbook::Table::default().len()") == "0"


def test_stdin_reaches_the_cell_and_can_be_interrupted(kernel):
    def answer(request):
        assert request["content"]["prompt"] == "GPU: "
        kernel.client.input("titan v")

    ask = 'warpbook::display::input("GPU: ")?'
    assert kernel.value(ask, allow_stdin=True, stdin_hook=answer) == '"titan v"'
    reply, _ = kernel.run(
        ask, allow_stdin=True, stdin_hook=lambda _: kernel.manager.interrupt_kernel()
    )
    assert reply["ename"] == "Interrupted"


def test_a_progress_bar_is_updated_in_place(kernel):
    _, messages = kernel.run(
        '{ let p = warpbook::display::Progress::new("Work", 2); for _ in 0..2 {'
        " std::thread::sleep(std::time::Duration::from_millis(400)); p.advance(1); } };"
    )
    bars = [m for m in messages if m["msg_type"].endswith("display_data")]
    assert [m["msg_type"] for m in bars] == ["display_data"] + 2 * ["update_display_data"]
    assert len({m["content"]["transient"]["display_id"] for m in bars}) == 1
    assert "50%" in bars[0]["content"]["data"]["text/plain"]


def test_a_flood_of_text_arrives_whole(kernel):
    _, messages = kernel.run('for i in 0..100_000 { println!("{i}"); }')
    text = "".join(m["content"]["text"] for m in messages if m["msg_type"] == "stream")
    assert text.split() == [str(i) for i in range(100_000)]


def test_completion_and_inspection_know_variables(kernel):
    kernel.run("let runs = warpbook::Table::default();")
    code = 'let _ = "é😀"; runs.group_'
    found = kernel.client.complete(code, reply=True, timeout=TIMEOUT)["content"]
    assert found["matches"][0].startswith("group_by")
    assert code[found["cursor_start"] : found["cursor_end"]] == "group_"
    shown = kernel.client.inspect("runs.pivot(", reply=True, timeout=TIMEOUT)["content"]
    assert "one row per combination" in shown["data"]["text/plain"]


def test_a_message_with_a_wrong_signature_is_not_run(kernel, tmp_path):
    marker = tmp_path / "ran"
    content = {"code": f'std::fs::write("{marker}", "")?;', "silent": False}
    content |= {"store_history": True, "user_expressions": {}}
    socket = kernel.client.shell_channel.socket
    Session(key=b"wrong").send(socket, "execute_request", content)
    assert kernel.value("1 + 1") == "2"
    assert not marker.exists()
    with pytest.raises(queue.Empty):
        kernel.client.get_shell_msg(timeout=0.2)


def test_restart_forgets_variables(kernel):
    kernel.run("let old = 1;")
    kernel.manager.restart_kernel()
    kernel.client.wait_for_ready(timeout=TIMEOUT)
    reply, _ = kernel.run("old")
    assert (reply["ename"], reply["execution_count"]) == ("CompileError", 1)


def test_the_committed_notebooks_are_valid():
    paths = list((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))
    assert paths
    for path in paths:
        nbformat.validate(nbformat.read(path, as_version=nbformat.NO_CONVERT))


def test_nbconvert_executes_a_notebook():
    notebook = Path(__file__).parents[2] / "notebooks/00-rust-for-pandas-users.ipynb"
    command = ["jupyter", "nbconvert", "--execute", "--to", "markdown", "--no-input", "--stdout"]
    assert subprocess.check_output([*command, notebook], text=True).count("Correct.") == 3

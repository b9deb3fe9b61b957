"""Chromium drives the JupyterLab that `warpbook-kernel lab` opens."""

import os
import re
import shutil
import socket
import subprocess
import time
import urllib.error
import urllib.request

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

CELL = 'warpbook::Table::from_csv("n,ms\\n1,2\\n2,5")?.line("n", "ms").size(500, 300)'


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(port))) == 0


@pytest.fixture
def lab(tmp_path):
    """The server's address and token."""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(CELL)])
    notebook.metadata.kernelspec = {"name": "warpbook", "display_name": "Rust"}
    nbformat.write(notebook, tmp_path / "chart.ipynb")
    log = tmp_path / "log"
    command = [os.environ["WARPBOOK_KERNEL"], "lab", "--dir", tmp_path, "--no-browser"]
    command += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    environment = os.environ | {"JUPYTER_CONFIG_DIR": str(tmp_path / "config")}
    with log.open("w") as sink:
        server = subprocess.Popen(command, stderr=sink, env=environment)
    try:
        deadline = time.monotonic() + 300
        link = r"(?P<address>http://127\.0\.0\.1:(?P<port>\d+))/lab\?token=(?P<token>\w+)\s"
        # Jupyter logs its link before it opens the port.
        while not ((found := re.search(link, log.read_text())) and is_listening(found["port"])):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield found["address"], found["token"]
    finally:
        server.terminate()
        server.wait(timeout=60)


def test_running_a_cell_shows_a_chart(lab):
    address, token = lab
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(f"{address}/api/contents")

    with sync_playwright() as playwright:
        chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.set_default_timeout(120_000)
        page.goto(f"{address}/lab/tree/chart.ipynb?token={token}")
        page.get_by_text("Rust (warpbook) | Idle").wait_for()
        page.locator(".jp-Notebook .cm-content").first.click()
        page.keyboard.press("Shift+Enter")
        chart = page.locator(".jp-OutputArea-output img")
        expect(chart).to_be_visible(timeout=300_000)
        expect(chart).to_have_js_property("naturalWidth", 500)

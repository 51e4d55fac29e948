"""Every page works as it is written: each file is saved, and each command is typed at a terminal."""

import os
import re
import shutil
import socket

import pytest

from tests.support.manual import NEEDS_OWN_SERVERS, NEEDS_SERVERS, PAGES, ROOT, File, steps
from tests.support.pipeline import eventually, running
from tests.support.services import environment_of, fresh_settings
from tests.support.terminal import terminal

WITH_SERVERS = [page for page in PAGES if NEEDS_SERVERS in page.read_text("utf-8")]
WITH_OWN_SERVERS = [page for page in PAGES if NEEDS_OWN_SERVERS in page.read_text("utf-8").splitlines()]
HTTP_PORT = re.compile(r"(?<=localhost:)8000\b|(?<=--port )8000\b")


def follow(text, tmp_path, environment):
    """Does what a page says, in a folder that holds only `examples/`, and with a free port in place of 8000."""
    to_do = steps(text)
    if not to_do:
        return
    if not shutil.which("curl") and any("curl " in step.text for step in to_do):
        pytest.skip("This page's commands need curl.")
    folder = tmp_path / "reader"
    shutil.copytree(ROOT / "examples", folder / "examples")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    with terminal(folder, tmp_path / "bin", environment) as type_in:
        for step in to_do:
            if isinstance(step, File):
                (folder / step.name).write_text(step.text, "utf-8")
                continue
            output, code = type_in(HTTP_PORT.sub(port, step.text))
            if code != step.exit_code or not step.matches(output):
                pytest.fail(f"$ {step.text}\n{output}\nIt exited {code}. The page shows:{step.shown}", pytrace=False)


@pytest.fixture(scope="module")
def system(services, tmp_path_factory):
    """One running system, which the pages share."""
    home = tmp_path_factory.mktemp("home")
    with fresh_settings(services, home) as settings, running(settings, sweeper=True) as pipeline:
        eventually(lambda: pipeline.sql("SELECT 1 FROM checkpoint_log"))  # the first checkpoint makes the signing key
        yield environment_of(settings)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page not in WITH_SERVERS + WITH_OWN_SERVERS], ids=lambda page: page.name
)
def test_a_page_that_needs_no_server(page, tmp_path):
    follow(page.read_text("utf-8"), tmp_path, os.environ | {"DECISIS_HOME": str(tmp_path / "home")})


@pytest.mark.parametrize("page", WITH_SERVERS, ids=lambda page: page.name)
def test_a_page_that_needs_the_servers(page, system, tmp_path):
    follow(page.read_text("utf-8"), tmp_path, system)


@pytest.mark.parametrize("page", WITH_OWN_SERVERS, ids=lambda page: page.name)
def test_a_page_that_starts_workers_of_its_own(page, services, tmp_path):
    with fresh_settings(services, tmp_path / "home") as settings:
        follow(page.read_text("utf-8"), tmp_path, environment_of(settings))


@pytest.mark.parametrize(
    "block",
    [
        "```console\n$ echo one two\none three\n```",
        "```console\n$ echo one two three\n… three … two\n```",
        "```console\n$ echo unannounced\n```",
        "```sh\nfalse | cat\ntrue\n```",
        "```sh\ntrue  # exits 1\n```",
        "<!-- run: false -->",
        "<!-- not run: -->\n```sh\nfalse\n```",
    ],
)
def test_a_page_that_is_wrong_fails(block, tmp_path):
    with pytest.raises(pytest.fail.Exception, match="The page shows"):
        follow(block, tmp_path, dict(os.environ))


@pytest.mark.parametrize("block", ["```sh\nmake chaos\n```", "```\n$ ls\n```", "```text\ndecisis status\n```"])
def test_a_block_that_would_not_be_run_needs_a_mark(block):
    with pytest.raises(ValueError, match="block"):
        steps(block)
    assert steps(f"<!-- not run: it takes minutes -->\n{block}") == []

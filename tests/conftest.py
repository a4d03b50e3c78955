import contextlib
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")
from harness import BUILD, Sandbox


@pytest.fixture(scope="session")
def scratch():
    """A directory that other users can enter, with a copy of mprof that they can run."""
    with tempfile.TemporaryDirectory(prefix="mprof-test-") as name:
        os.chmod(name, 0o755)
        (Path(name) / "bin").mkdir()
        shutil.copy(BUILD / "mprof", Path(name) / "bin")
        yield Path(name).resolve()


def make_sandbox(scratch):
    directory = Path(tempfile.mkdtemp(dir=scratch))
    directory.chmod(0o755)
    sandbox = Sandbox(directory, scratch / "bin" / "mprof")
    yield sandbox
    for process in sandbox.started:
        with contextlib.suppress(ProcessLookupError), process:
            os.killpg(process.pid, signal.SIGKILL)
    shutil.rmtree(directory, ignore_errors=True)


@pytest.fixture
def box(scratch):
    yield from make_sandbox(scratch)


@pytest.fixture
def jit(box):
    """The box, with the test's program, and with the maps of recorded processes removed at the end."""
    box.compile("jit.c")
    yield box
    for pid in set(box.mprof("script", "-G", "-F", "pid", status=None).stdout.split()):
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


@pytest.fixture(scope="module")
def shared_box(scratch):
    """For recordings that all of a file's tests read."""
    yield from make_sandbox(scratch)


def pytest_unconfigure(config):
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    passed, failed, errors, skipped = (len(stats.get(kind, ())) for kind in ("passed", "failed", "error", "skipped"))
    print(f"{passed} passed, {failed + errors} failed" + (f", {skipped} skipped" if skipped else ""))

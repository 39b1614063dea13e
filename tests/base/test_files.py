import subprocess
import sys

import pytest

from sayso.base.files import lock_path, write_file_atomically

INCREMENT_COUNTER = """
import pathlib, sys, time
from sayso.base.files import lock_path
path = pathlib.Path(sys.argv[1])
for _ in range(5):
    with lock_path(path):
        count = int(path.read_text())
        time.sleep(0.03)
        path.write_text(str(count + 1))
"""


def test_a_replaced_file_keeps_its_permissions(tmp_path):
    path = tmp_path / "report.html"
    path.touch(0o600)
    write_file_atomically(path, "new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_new_file_gets_the_default_permissions(tmp_path):
    (tmp_path / "reference").touch()
    write_file_atomically(tmp_path / "new", b"")
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "reference").stat().st_mode


@pytest.mark.parametrize("cache_directory", ["cache", "data/counter/unwritable"])
def test_lock_serializes_processes_and_leaves_no_file(tmp_path, monkeypatch, cache_directory):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / cache_directory))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    counter = tmp_path / "data/counter"
    write_file_atomically(counter, "0")
    processes = [
        subprocess.Popen([sys.executable, "-c", INCREMENT_COUNTER, path], cwd=counter.parent)
        for path in (counter, counter.name)
    ]
    assert [process.wait(60) for process in processes] == [0, 0]
    assert counter.read_text() == "10"
    assert list(counter.parent.iterdir()) == [counter]


def test_lock_is_reentrant_and_does_not_create_the_path(tmp_path):
    with lock_path(tmp_path / "new"), lock_path(tmp_path / "new"):
        assert not any(tmp_path.iterdir())

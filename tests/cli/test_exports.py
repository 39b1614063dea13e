"""The options of `sayso export` and `sayso web`."""

import re
from pathlib import Path

from typer.testing import CliRunner

from sayso.base.errors import UsageError
from sayso.cli import app
from sayso.model.file import save_model
from sayso.toolchain.binary_model import encode_binary_model
from support.random_models import create_tuned_model


def test_each_form_is_written_with_the_given_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(model := create_tuned_model(), "m.sayso")
    for arguments in [
        "export m.sayso --binary m.bin --encoder-from m.sayso --esphome components -o Sayso",
        "web m.sayso -o page.html",
    ]:
        assert CliRunner().invoke(app, f"{arguments} --wake off").exit_code == 0
    expected = encode_binary_model(model.adjusted(wake="off"), omit_encoder=True)
    assert (tmp_path / "m.bin").read_bytes() == expected
    assert "= SAYSO_WORD_OFF" in (tmp_path / "components/sayso/sayso_model.c").read_text()
    assert '"wake": "off"' in (tmp_path / "page.html").read_text()
    sources = {path.relative_to("Sayso").as_posix() for path in Path("Sayso").glob("src/**/*.c")}
    for name in "micropython.mk", "micropython.cmake":
        listed = re.findall(r"[)}]/(\S+\.c)$", Path("Sayso", name).read_text(), re.MULTILINE)
        assert set(listed) == {"micropython/modsayso.c", *sources}


def test_export_needs_a_destination():
    result = CliRunner().invoke(app, "export m.sayso")
    assert isinstance(result.exception, UsageError)
    assert "--binary FILE" in str(result.exception)

"""The `sayso_board` fixture. Every pytest run loads this file, so it imports Sayso only on use."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from sayso.base.errors import SaysoError

if TYPE_CHECKING:
    from sayso.link.client import BoardClient

_SETTINGS = {
    "model": "the model file that is flashed to the board",
    "board": "the board's name, or the directory of its port",
    "port": "the board's serial port or pyserial URL; without it, the board is emulated",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("sayso")
    for name, help_text in _SETTINGS.items():
        group.addoption(f"--sayso-{name}", metavar=name.upper(), help=help_text)
        parser.addini(f"sayso_{name}", help_text, default=None)


@pytest.fixture(scope="session")
def sayso_board(pytestconfig: pytest.Config) -> Iterator[BoardClient]:
    """A board that runs your model. Call `.recognize(utterance).word` or `.spot(recording)`."""
    from sayso.link.connection import connect

    model, board, port = (_get_setting(pytestconfig, name) for name in _SETTINGS)
    if not model or not board:
        pytest.fail(
            "sayso_board needs --sayso-model=FILE and --sayso-board=NAME, "
            "or sayso_model and sayso_board in pytest's settings",
            pytrace=False,
        )
    with ExitStack() as stack:
        try:
            client = stack.enter_context(connect(model, board, port))
        except SaysoError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        yield client


def _get_setting(config: pytest.Config, name: str) -> str | None:
    """Return option `name` from the command line or the ini file (paths are relative to it)."""
    if option_value := config.getoption(f"sayso_{name}"):
        return str(option_value)
    ini_value = config.getini(f"sayso_{name}")
    if not ini_value:
        return None
    path = Path(config.inipath.parent if config.inipath else config.rootpath, ini_value)
    return str(path if path.exists() else ini_value)

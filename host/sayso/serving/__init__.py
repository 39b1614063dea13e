"""A wake-word service for Home Assistant's Wyoming protocol."""

import asyncio
from collections.abc import Callable

from sayso.base.tools import require_extra
from sayso.model import Model


def serve(
    model: Model,
    host: str = "127.0.0.1",
    port: int = 10400,
    tell: Callable[[str], None] = lambda _: None,
) -> None:
    """Run a Wyoming wake-word service until interrupted. Call `tell` with each log message."""
    require_extra("serve", "wyoming", "the wake-word service")
    from sayso.serving.server import run_server

    asyncio.run(run_server(model, host, port, tell))

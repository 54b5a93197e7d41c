import os
from enum import StrEnum, auto
from typing import Annotated

import typer

from thyrad_service.cli.options import Config


class Role(StrEnum):
    LISTENER = auto()
    WORKER = auto()
    WEB = auto()


def serve(
    role: Annotated[list[Role] | None, typer.Option(help="Run only this part. May be repeated.")] = None,
    config: Config = None,
) -> None:
    """Receive studies, score them, send the reports back and serve the pages."""
    from thyrad_service import logs
    from thyrad_service.parts import PARTS
    from thyrad_service.settings import CONFIG_VARIABLE, load_settings
    from thyrad_service.supervisor import supervise

    settings = load_settings(config)
    logs.set_up("supervisor", settings.log_level)
    names = [
        name for name, part in PARTS.items() if part.role in (role or list(Role)) and part.wanted(settings)
    ]
    supervise(names, os.environ | ({CONFIG_VARIABLE: str(config)} if config else {}))

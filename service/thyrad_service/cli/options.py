"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Config = Annotated[
    Path | None,
    typer.Option(envvar="THYRAD_CONFIG", exists=True, dir_okay=False, help="The settings file (TOML)."),
]

from pathlib import Path
from typing import Annotated

import typer

from thyrad.errors import InputError
from thyrad_service.cli.administration import opened, show
from thyrad_service.cli.options import Config
from thyrad_service.cli.users import actor


def backup(
    folder: Annotated[Path, typer.Argument(file_okay=False, help="A new or empty folder.")],
    config: Config = None,
) -> None:
    """Copy the database, the studies and the models, while the service runs."""
    from thyrad_service.ops.backup import MANIFEST, back_up

    with opened(config, upgrade=False) as store:
        manifest = back_up(store, folder, actor())
    show(f"Backed up {len(manifest.files)} files to {folder}.")
    if manifest.lost:
        raise InputError(
            f"the data folder has lost {len(manifest.lost)} files; {folder / MANIFEST} lists them"
        )

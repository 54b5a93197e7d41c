from pathlib import Path
from typing import Annotated

import typer

from thyrad_service.cli.administration import opened, show
from thyrad_service.cli.options import Config
from thyrad_service.cli.users import actor


def restore(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="From `thyrad backup`.")],
    check: Annotated[bool, typer.Option("--check", help="Only make sure that the backup is whole.")] = False,
    config: Config = None,
) -> None:
    """Fill an empty installation from a backup. Nothing is ever overwritten."""
    from thyrad_service.ops import backup
    from thyrad_service.ops.jobs import local

    if check:
        show(f"The backup of {local(backup.verify(folder).made_at)} is whole.")
        return
    with opened(config) as store:
        manifest = backup.restore(store, folder, actor())
    show(f"Restored the backup of {local(manifest.made_at)}.")

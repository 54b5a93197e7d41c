from typing import Annotated

import typer

from thyrad_service.cli.administration import opened, show
from thyrad_service.cli.options import Config
from thyrad_service.cli.users import actor


def purge(
    patient_id: Annotated[str, typer.Argument(metavar="PATIENT_ID", help="As in the DICOM header.")],
    issuer: Annotated[str, typer.Option(help="The Issuer of Patient ID, if the studies have one.")] = "",
    unsent: Annotated[bool, typer.Option("--unsent", help="Also reports that had no destination.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    config: Config = None,
) -> None:
    """Delete all that is stored of one patient, unless a report is still to be delivered."""
    from thyrad_service.ops import deletion

    with opened(config) as store:
        with store.read() as db:
            found = deletion.holdings(db, patient_id, issuer)
            if note := deletion.namesakes(db, patient_id, issuer):
                show(note)
        for study in found.studies:
            show(f"{study.day}  {study.uid}  {study.patient_name}  {study.state}")
        if not yes:
            typer.confirm(f"Delete for good ({found})?", abort=True)
        show(f"Deleted ({deletion.purge(store, patient_id, issuer, actor(), unsent=unsent)}).")

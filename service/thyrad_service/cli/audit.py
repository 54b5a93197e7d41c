import datetime as dt
import json
from typing import Annotated

import typer

from thyrad_service.cli.administration import opened, show
from thyrad_service.cli.options import Config


def audit(
    study: Annotated[str | None, typer.Option(metavar="UID", help="Only this study's events.")] = None,
    actor: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this person's or program's.")
    ] = None,
    action: Annotated[str, typer.Option(help="Only actions that begin so, such as `fact`.")] = "",
    since: Annotated[dt.datetime | None, typer.Option(help="In local time.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
    config: Config = None,
) -> None:
    """Show who did what, oldest first."""
    from sqlalchemy import select

    from thyrad_service.ops.jobs import event_line
    from thyrad_service.store.tables import AuditRow

    equal = {name: value for name, value in (("study_uid", study), ("actor", actor)) if value}
    query = select(AuditRow).filter_by(**equal).where(AuditRow.action.startswith(action, autoescape=True))
    query = query.where(AuditRow.at >= since) if since else query
    names, after = AuditRow.__table__.columns.keys(), 0
    with opened(config) as store:
        while True:  # a page at a time, so that a slow reader holds no transaction open
            with store.read() as db:
                rows = db.scalars(query.where(AuditRow.id > after).order_by(AuditRow.id).limit(5000)).all()
            if not rows:
                return
            for row in rows:
                show(
                    json.dumps({n: getattr(row, n) for n in names}, default=str)
                    if as_json
                    else event_line(row)
                )
            after = rows[-1].id

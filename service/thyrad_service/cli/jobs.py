import json
from typing import Annotated

import typer

from thyrad.errors import InputError
from thyrad_service.cli.administration import AsJson, opened, show
from thyrad_service.cli.options import Config
from thyrad_service.cli.users import actor

jobs = typer.Typer()

_STUDY = typer.Argument(
    metavar="STUDY", help="A study UID, an accession number, or the study's number in the logs."
)
Study = Annotated[str, _STUDY]


@jobs.callback(invoke_without_command=True)
def _alone(context: typer.Context, as_json: AsJson = False, config: Config = None) -> None:
    """List, explain and retry studies, and resolve holds."""
    if context.invoked_subcommand is None:
        list_jobs(as_json=as_json, config=config)
    else:
        context.default_map = {context.invoked_subcommand: {"config": config, "as_json": as_json}}


@jobs.command("list")
def list_jobs(
    state: Annotated[list[str] | None, typer.Option(help="Such as failed or held. May be repeated.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=10**9, help="How many.")] = 50,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Show the studies that changed last, each with its state and the reason for it."""
    from thyrad_service.ops.jobs import latest, local

    with opened(config) as store, store.read() as db:
        studies = latest(db, state or [], limit)
        if as_json:
            names = ("id", "uid", "accession", "state", "reason", "updated_at")
            print(json.dumps({"studies": [{n: getattr(s, n) for n in names} for s in studies]}, default=str))
            return
        for study in studies:
            show(f"{local(study.updated_at)}  {study.state:10}  #{study.id}  {study.uid}  {study.accession}")
            show(f"    {study.reason}")
        if not studies:
            show("No studies.")


@jobs.command()
def explain(study: Study, config: Config = None) -> None:
    """Show what came for a study, what became of it, and what it waits for."""
    from thyrad_service.ops import jobs

    with opened(config) as store, store.read() as db:
        for heading, text in jobs.explain(db, jobs.find(db, study)):
            show(f"{heading:12}{text}")


@jobs.command()
def retry(
    studies: Annotated[list[str] | None, _STUDY] = None,
    failed: Annotated[bool, typer.Option("--failed", help="Every study that was set aside.")] = False,
    config: Config = None,
) -> None:
    """Score studies again or, if they only await delivery, try that now."""
    from thyrad_service.ops import jobs

    if not studies and not failed:
        raise InputError("name a study, or give --failed")
    with opened(config) as store:
        with store.read() as db:
            named = [jobs.find(db, key) for key in studies or []]
            named += jobs.latest(db, ["failed"], 10**9) if failed else []
        for uid in dict.fromkeys(study.uid for study in named):
            with store.write() as db:
                jobs.retry(db, jobs.locked(db, uid), actor())
            show(f"Trying {uid} again.")


@jobs.command()
def resend(study: Study, config: Config = None) -> None:
    """Send a study's latest report to every destination again."""
    from thyrad_service.ops import jobs
    from thyrad_service.store import outbox
    from thyrad_service.store.studies import audit

    with opened(config) as store, store.write() as db:
        row = jobs.locked(db, study)
        outbox.resend(db, row, store.settings.recipients)
        audit(db, actor(), "report.resend", row.uid)
    show("The report is on its way.")


@jobs.command()
def resolve(
    study: Study,
    keep: Annotated[int, typer.Option(metavar="OBJECT", help="One of the choices that `explain` shows.")],
    config: Config = None,
) -> None:
    """End a hold: keep one object, and set aside what contradicts it."""
    from thyrad_service.ops import jobs

    with opened(config) as store, store.write() as db:
        jobs.resolve(db, jobs.locked(db, study), keep, actor())
    show("The study will be scored again.")

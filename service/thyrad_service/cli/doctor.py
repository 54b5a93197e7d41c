import dataclasses
import json
from pathlib import Path
from typing import Annotated

import typer

from thyrad_service.cli.administration import AsJson, opened, show
from thyrad_service.cli.serve import Role


def doctor(
    alive: Annotated[
        Role | None,
        typer.Option(help="Only check that this part runs on this machine, as a container's probe."),
    ] = None,
    as_json: AsJson = False,
    config: Annotated[
        Path | None, typer.Option(envvar="THYRAD_CONFIG", help="The settings file (TOML).")
    ] = None,
) -> None:
    """Check the settings, disk, database, broker, models and peers, and say how to mend each."""
    if alive:
        from thyrad_service.ops.probe import is_alive

        with opened(config, upgrade=False) as store:
            raise typer.Exit(0 if is_alive(store, alive) else 1)

    from thyrad_service.ops.doctor import examine
    from thyrad_service.ops.findings import Level

    findings = []
    for finding in examine(config):
        findings.append(finding)
        if not as_json:
            show(f"{finding.level:8}{finding.subject}: {finding.text}")
            if finding.mend:
                show(f"{'':8}To mend: {finding.mend}")
    if as_json:
        print(json.dumps({"findings": [dataclasses.asdict(finding) for finding in findings]}))
    raise typer.Exit(any(finding.level is Level.FAULT for finding in findings))

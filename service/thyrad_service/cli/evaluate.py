from typing import Annotated

import typer

from thyrad_service.cli.models import PluginName
from thyrad_service.cli.options import Config
from thyrad_service.cli.train import (
    AllSegments,
    AsJson,
    Folder,
    Jobs,
    OutcomeColumn,
    Studies,
    Table,
    require_training_libraries,
)


def evaluate(
    plugin: PluginName,
    paths: Studies = None,
    facts: Table = None,
    outcome: OutcomeColumn = None,
    model: Annotated[
        str | None, typer.Option(metavar="ID|FILE", help="The model to test. By default, the active one.")
    ] = None,
    out: Folder = None,
    other_site: Annotated[
        bool,
        typer.Option("--other-site", help="The patient ids are not those of the training cohort's site."),
    ] = False,
    all_segments: AllSegments = False,
    jobs: Jobs = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Test a model on a new cohort, and write a validation report."""
    if facts is None:
        raise typer.BadParameter("give --facts, a table with the outcomes")
    require_training_libraries()
    from thyrad_service.settings import load_settings
    from thyrad_service.training import commands, output
    from thyrad_service.training.gather import Sources

    sources = Sources(
        paths=paths or (), facts=facts, outcome_column=outcome, all_segments=all_segments, processes=jobs
    )
    finished = commands.evaluate(
        load_settings(config), plugin, sources, model, out, by_patient_id=not other_site
    )
    output.print_finished(finished, as_json)

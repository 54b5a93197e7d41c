import json
from pathlib import Path
from typing import Annotated

import typer

from thyrad_service.cli.options import Config


def score(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH]...", exists=True, help="DICOM files, folders and zips."),
    ] = None,
    facts: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A table of facts: CSV, xlsx or JSON.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(file_okay=False, help="Write each study's SR to this folder.")
    ] = None,
    all_segments: Annotated[
        bool, typer.Option("--all-segments", help="Treat every segment as a nodule.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    config: Config = None,
) -> None:
    """Score studies on disk, or a facts table alone."""
    from thyrad.serialise import study_json
    from thyrad_service.batch import score_files
    from thyrad_service.pipeline import Scorer
    from thyrad_service.settings import load_settings

    if not paths and not facts:
        raise typer.BadParameter("give DICOM files, or --facts, or both")
    if out and not paths:
        _warn("a Structured Report needs images, so nothing is written to --out")
    assessments = score_files(Scorer(load_settings(config)), paths or (), facts, out, all_segments, _warn)
    if as_json:
        print(
            json.dumps({"studies": [study_json(assessment) for assessment in assessments]}, allow_nan=False)
        )
    else:
        from thyrad_service.console import print_assessment

        for assessment in assessments:
            print_assessment(assessment)


def _warn(message: str) -> None:
    typer.echo(f"thyrad: {message}", err=True)

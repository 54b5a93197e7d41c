from pathlib import Path
from typing import Annotated

import typer

from thyrad_service.cli.options import Config


def features(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", exists=True, help="DICOM files, folders and zips.")
    ],
    params: Annotated[
        Path | None,
        typer.Option(
            exists=True,
            dir_okay=False,
            help="A PyRadiomics parameter file (YAML or JSON). Without one: 1,125 features on ultrasound, "
            "and 960 on PET.",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(dir_okay=False, help="The CSV file to write, instead of standard output.")
    ] = None,
    all_segments: Annotated[
        bool, typer.Option("--all-segments", help="Treat every segment as a nodule.")
    ] = False,
    engine: Annotated[
        str | None, typer.Option(help="thyrad or pyradiomics, instead of the setting `engine`.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Processes to use, instead of one per core.")
    ] = None,
    config: Config = None,
) -> None:
    """Write a table of radiomics features, with a row for each view of each nodule."""
    import os

    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # before numpy loads: each process gets one core

    from thyrad.features import read_parameters
    from thyrad_service.feature_table import Request, write_table
    from thyrad_service.settings import load_settings

    request = Request(
        read_parameters(params) if params else None, engine or load_settings(config).engine, all_segments
    )
    write_table(request, paths, out, jobs)

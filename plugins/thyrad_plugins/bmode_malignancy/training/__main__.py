"""The command that trains the shipped model."""

import dataclasses
import json
from pathlib import Path
from typing import Annotated

import typer

from thyrad_plugins.bmode_malignancy.plugin import SHIPPED
from thyrad_plugins.bmode_malignancy.training import fitting, tn5000, validation


def main(
    data: Annotated[Path, typer.Argument(exists=True, help="The TN5000 folder, with its index.csv.")],
    out: Annotated[Path, typer.Option(help="Where to write the model file.")] = SHIPPED,
    work: Annotated[Path, typer.Option(help="Finished networks wait here, so a run can resume.")] = Path(
        ".cache/bmode_malignancy"
    ),
) -> None:
    """Fit on the split `train`, then measure on `val`."""
    model = fitting.fit(tn5000.read_split(data, "train"), work)
    figures = {**model.validation, "val": validation.figures(model, tn5000.read_split(data, "val"))}
    dataclasses.replace(model, validation=figures).write(out)
    typer.echo(json.dumps(figures, indent=2))


if __name__ == "__main__":
    typer.run(main)

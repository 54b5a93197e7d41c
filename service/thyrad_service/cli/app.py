"""The commands, in the order in which `--help` lists them."""

import importlib

import typer

from thyrad.errors import InputError

app = typer.Typer(
    help="Thyroid nodule radiomics beside a PACS. For research use; not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

for _name in (
    "demo", "serve", "score", "features", "train", "evaluate", "models",
    "jobs", "doctor", "users", "tokens", "audit", "purge", "backup", "restore",
):  # fmt: skip
    _command = getattr(importlib.import_module(f"thyrad_service.cli.{_name}"), _name)
    if isinstance(_command, typer.Typer):
        app.add_typer(_command, name=_name)
    else:
        app.command()(_command)


def main() -> None:
    try:
        app()
    except InputError as error:
        raise SystemExit(f"thyrad: {error}") from None

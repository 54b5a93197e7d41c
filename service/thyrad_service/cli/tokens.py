from typing import Annotated

import typer

from thyrad_service.cli.options import Config
from thyrad_service.cli.users import actor, changing
from thyrad_service.web.roles import Role

tokens = typer.Typer(help="Add and remove the tokens with which programs call the API.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The program's name in the audit trail.")]


@tokens.command()
def add(
    name: Name,
    role: Annotated[
        Role, typer.Option(help="A sender may only send DICOM objects; a monitor, read /metrics.")
    ] = Role.READER,
    days: Annotated[int | None, typer.Option(min=1, max=36500, help="Let it expire after this long.")] = None,
    config: Config = None,
) -> None:
    """Print a new token. It is shown only this once."""
    from thyrad_service.web import accounts

    with changing(config) as (db, _):
        token = accounts.issue(db, accounts.add(db, actor(), name, role, program=True), days and days * 24)
    print(token)


@tokens.command()
def remove(name: Name, config: Config = None) -> None:
    """Revoke a token."""
    from thyrad_service.web import accounts

    with changing(config) as (db, _):
        accounts.remove(db, actor(), accounts.find(db, name, program=True))


@tokens.command("list")
def list_tokens(config: Config = None) -> None:
    """Show the programs that have tokens."""
    from thyrad_service.web import accounts

    with changing(config) as (db, _):
        for account in accounts.every(db, program=True):
            print(f"{account.name:24} {account.role:8} added {account.created_at:%Y-%m-%d}")

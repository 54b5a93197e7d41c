import getpass
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from thyrad_service.cli.options import Config
from thyrad_service.web.roles import Role

if TYPE_CHECKING:
    from thyrad_service.settings import Settings
    from thyrad_service.store import Transaction

users = typer.Typer(help="Add and remove the people who may log in.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The name to log in with.")]
IsAdmin = Annotated[bool, typer.Option("--admin", help="An administrator, who may also resolve holds.")]
FromStdin = Annotated[
    bool, typer.Option("--password-stdin", help="Read the password from standard input, and print no link.")
]


@users.command()
def add(name: Name, admin: IsAdmin = False, password_stdin: FromStdin = False, config: Config = None) -> None:
    """Add a reader, and print the link at which they choose their password."""
    _invite(name, password_stdin, config, new_role=Role.ADMIN if admin else Role.READER)


@users.command()
def reset(name: Name, password_stdin: FromStdin = False, config: Config = None) -> None:
    """End a person's password and logins, and print a new link."""
    _invite(name, password_stdin, config)


@users.command()
def role(name: Name, role: Role, config: Config = None) -> None:
    """Change what a person may do."""
    from thyrad_service.web import accounts

    with changing(config) as (db, _):
        accounts.set_role(db, actor(), accounts.find(db, name), role)


@users.command()
def remove(name: Name, config: Config = None) -> None:
    """Remove a person. What they entered stays, under their name."""
    from thyrad_service.web import accounts

    with changing(config) as (db, _):
        accounts.remove(db, actor(), accounts.find(db, name))


@users.command("list")
def list_users(config: Config = None) -> None:
    """Show everyone, with their roles."""
    from thyrad_service.web import accounts

    with changing(config) as (db, _):
        for account in accounts.every(db, program=False):
            print(f"{account.name:24} {account.role:8} {'' if account.password_hash else 'no password yet'}")


def _invite(name: str, password_stdin: bool, config: Path | None, new_role: Role | None = None) -> None:
    from thyrad_service.web import accounts, passwords

    password_hash = passwords.hash_password(sys.stdin.readline().rstrip("\r\n")) if password_stdin else None
    with changing(config) as (db, settings):
        account = accounts.add(db, actor(), name, new_role) if new_role else accounts.find(db, name)
        if password_hash or not new_role:
            accounts.set_password(db, actor(), account, password_hash)
        link = None if password_hash else accounts.link(db, account, settings.web_url)
    if link:
        typer.echo(f"{name} chooses a password at this link, within {accounts.LINK_HOURS} hours:", err=True)
        print(link)


@contextmanager
def changing(config: Path | None) -> "Iterator[tuple[Transaction, Settings]]":
    from thyrad_service.settings import load_settings
    from thyrad_service.store import Store

    with closing(Store.open(load_settings(config))) as store, store.write() as db:
        yield db, store.settings


def actor() -> str:
    return f"command line ({getpass.getuser()})"

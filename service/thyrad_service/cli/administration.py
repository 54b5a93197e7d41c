"""What the administrator's commands share."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from thyrad.errors import InputError

if TYPE_CHECKING:
    from thyrad_service.store import Store

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@contextmanager
def opened(config: Path | None, *, upgrade: bool = True) -> "Iterator[Store]":
    from thyrad_service.settings import load_settings
    from thyrad_service.store import Store, Unavailable

    try:
        with closing((Store.open if upgrade else Store)(load_settings(config))) as store:
            yield store
    except Unavailable:
        raise InputError("the database is away or busy; `thyrad doctor` says why") from None
    except BrokenPipeError:
        raise typer.Exit from None
    except OSError as error:
        raise InputError(str(error)) from None


def show(line: str) -> None:
    """One line, never wrapped, so that it can be searched and its UIDs copied."""
    from thyrad_service.console import plain_text

    print(plain_text(line.rstrip()).plain)

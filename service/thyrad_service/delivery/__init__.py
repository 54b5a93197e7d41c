"""Talking to archives: sending them reports, and asking them for images."""

from collections.abc import Callable
from typing import Protocol

from thyrad.errors import InputError
from thyrad_service.settings import Settings
from thyrad_service.settings.peers import Peer


class Unreachable(InputError):
    """The archive takes nothing at present."""


class NotTaken(InputError):
    """The archive failed at this one request."""


class Archive(Protocol):
    """Each method connects if need be, and raises `Unreachable` or `NotTaken`."""

    def check(self) -> None:
        """Make sure that it answers."""

    def store(self, content: bytes) -> None:
        """Send a Part 10 file."""

    def fetch(self, study_uid: str, series_uid: str | None, keep: Callable[[bytes], object]) -> None:
        """Have a series or a study come, to the listener or to `keep`."""

    def close(self) -> None: ...


def archive_at(peer: Peer, settings: Settings) -> Archive:
    if peer.dimse:
        from thyrad_service.delivery.dimse import DimseArchive

        return DimseArchive(peer.dimse, settings)
    from thyrad_service.delivery.dicomweb import WebArchive

    return WebArchive(peer, settings)

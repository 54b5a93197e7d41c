"""A guard for associations that we request through pynetdicom."""

from typing import Any

from pynetdicom.association import Association


def keep_responses(association: Association) -> None:
    """Leave every message to the call that waits for it. Only for an association that serves no requests.

    pynetdicom 3.0 pauses its reactor thread round each `send_*`, but on a busy machine that thread can
    wake late, take the response and discard it. The sender then waits out its timeout and aborts. Only
    the reactor asks for a message without blocking.
    """
    provider: Any = association.dimse
    take = provider.get_msg
    provider.get_msg = lambda block=False: take(block) if block else (None, None)

"""Whether a part runs on this machine, which /readyz cannot say of one container among many."""

import socket

from thyrad_service.readiness import LISTENER, WORKER, living_parts
from thyrad_service.store import Store

_OWN_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def is_alive(store: Store, role: str) -> bool:
    if role in (LISTENER, WORKER):
        return any((part.role, part.host) == (role, socket.gethostname()) for part in living_parts(store))
    return is_listening(store.settings.http_host, store.settings.http_port)


def is_listening(host: str, port: int) -> bool:
    try:
        socket.create_connection((_OWN_ADDRESS.get(host, host), port), timeout=3).close()
    except OSError:
        return False
    return True

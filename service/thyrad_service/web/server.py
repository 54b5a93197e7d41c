"""The web part of `thyrad serve`."""

import logging
import ssl
from contextlib import closing, suppress

import uvicorn

from thyrad.errors import InputError
from thyrad_service.settings import Settings
from thyrad_service.settings.peers import is_loopback
from thyrad_service.store import Store, Unavailable
from thyrad_service.web import accounts
from thyrad_service.web.app import create_app
from thyrad_service.web.connections import dropping_idle

log = logging.getLogger(__name__)


def run(settings: Settings) -> None:
    """Serve until SIGTERM or SIGINT."""
    with closing(Store.open(settings)) as store:
        server = create_server(store)
        _announce(store)
        server.run()


def create_server(store: Store) -> uvicorn.Server:
    settings = store.settings
    config = uvicorn.Config(
        create_app(store),
        host=settings.http_host,
        port=settings.http_port,
        ssl_certfile=settings.http_certificate,
        ssl_keyfile=settings.http_key,
        log_config=None,
        access_log=False,  # a search's URL holds a patient's name
        server_header=False,
        http=dropping_idle(settings.idle_timeout_s),
        ws="none",
        timeout_graceful_shutdown=5,
    )
    try:
        config.load()
    except (ssl.SSLError, OSError) as error:
        raise InputError(f"cannot use http_certificate and http_key: {error}") from None
    return uvicorn.Server(config)


def _announce(store: Store) -> None:
    settings = store.settings
    log.info("The worklist is at %s", settings.web_url)
    if not settings.http_certificate and not is_loopback(settings.http_host):
        log.warning("The web part listens beyond loopback without HTTPS; set http_certificate or use a proxy")
    with suppress(Unavailable), store.read() as db:
        if not accounts.every(db, program=False):
            log.warning("Nobody can log in yet. Add the first user: thyrad users add NAME --admin")

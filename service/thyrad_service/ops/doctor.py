"""The checks of `thyrad doctor`. They change no table, and call no host but those in the settings."""

import difflib
import importlib.util
import os
import shutil
import socket
import ssl
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from thyrad.errors import InputError
from thyrad.models import Shelf
from thyrad.plugin import Plugin
from thyrad.registry import discover
from thyrad_service import readiness, tls
from thyrad_service.broker import BrokerUnavailable
from thyrad_service.delivery import archive_at
from thyrad_service.logs import describe
from thyrad_service.ops.findings import Finding, fault, ok, warning
from thyrad_service.ops.probe import is_listening
from thyrad_service.settings import CONFIG_VARIABLE, Settings, load_settings
from thyrad_service.settings.peers import Peer, is_loopback
from thyrad_service.store import Store, Unavailable, schema
from thyrad_service.store.tables import LabRow, OutboxRow, State, StudyRow
from thyrad_service.web import accounts

_LITTLE_ROOM_BYTES = 5 << 30


def examine(config: Path | None) -> Iterator[Finding]:
    try:
        settings = load_settings(config)
    except InputError as error:
        yield fault("settings", str(error), "correct it in the settings file or the environment")
        return
    yield ok("settings", f"read from {f'{config} and ' if config else ''}the environment")
    yield from _misspelt_variables()
    yield from _certificates(settings)
    yield from _storage(settings)
    yield from _plugins(settings)
    yield from _peers(settings)


def _misspelt_variables() -> Iterator[Finding]:
    known = [CONFIG_VARIABLE, *(f"THYRAD_{name.upper()}" for name in Settings.model_fields)]
    for name in sorted(os.environ):
        if name.startswith("THYRAD_") and name.upper().partition("__")[0] not in known:
            nearest = difflib.get_close_matches(name, known, n=1, cutoff=0)[0]
            yield warning(
                "settings", f"{name} is no setting, and is ignored", f"remove it, or write {nearest}"
            )


def _certificates(settings: Settings) -> Iterator[Finding]:
    try:
        if settings.tls_certificate or settings.tls_ca:
            tls.calling_context(settings)
            yield ok("TLS", "the certificates load")
    except InputError as error:
        yield fault("TLS", str(error), "convert the files with openssl, and let this user read them")
    try:
        if settings.http_certificate:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            context.load_cert_chain(settings.http_certificate, settings.http_key, password="")
            yield ok("HTTPS", "the certificate loads")
        elif not is_loopback(settings.http_host):
            mend = "set http_certificate and http_key, unless a proxy in front ends TLS"
            yield warning("HTTPS", "the pages are served beyond loopback without it", mend)
    except OSError as error:
        yield fault("HTTPS", describe(error), "http_certificate and http_key must be readable PEM, and match")


def _storage(settings: Settings) -> Iterator[Finding]:
    folder = settings.data_dir
    try:
        if os.geteuid() == 0 and folder.exists() and folder.stat().st_uid != 0:
            # Whatever root made there, the service could not write.
            yield fault("disk", f"{folder} belongs to another user", "run thyrad's commands as that user")
            return
        store = Store(settings)
        tempfile.TemporaryFile(dir=store.spool.inbox).close()
    except OSError as error:
        yield fault("disk", f"{folder}: {describe(error)}", "let this user write there, or set data_dir")
        return
    except InputError as error:
        yield fault("database", str(error), "pip install 'psycopg[binary]'")
        return
    with closing(store):
        yield _disk(store)
        yield _broker(store)
        try:
            yield from _database(store)
        except Unavailable as error:
            mend = "start the server, and check database_url" if settings.database_url else "restore a backup"
            yield fault("database", str(error.orig).partition("\n")[0], mend)


def _disk(store: Store) -> Finding:
    free = shutil.disk_usage(store.spool.root).free
    text = f"{free / 2**30:.1f} GiB free in {store.settings.data_dir}"
    mend = "make room, or set keep_days"
    if not store.spool.has_room():
        return fault("disk", f"{text}, which is under min_free_mb, so objects are refused", mend)
    return warning("disk", f"only {text}", mend) if free < _LITTLE_ROOM_BYTES else ok("disk", text)


def _broker(store: Store) -> Finding:
    url = store.settings.broker_url
    try:
        backlog = store.broker.backlog()
    except BrokerUnavailable as error:
        mend = "start Redis, and check the address and password in broker_url"
        return fault(
            "broker", f"it does not answer ({error})", mend if url else "remove the data folder's broker/"
        )
    return ok("broker", f"{'Redis' if url else 'files in the data folder'}; messages waiting: {backlog}")


def _database(store: Store) -> Iterator[Finding]:
    with store.engine.connect() as connection:
        found, known = schema.current(connection), schema.revisions()
    if found is None:
        yield ok("database", f"{store.engine.name}, empty; `thyrad serve` will make the tables")
        yield from _service(store.settings, roles=[])
    elif found not in known:
        yield fault("database", f"format {found} is from a later release", "upgrade thyrad")
    elif found != known[-1]:
        yield warning("database", f"format {found} is from an earlier release", "start `thyrad serve`")
    else:
        yield ok("database", f"{store.engine.name}, format {found}")
        yield from _service(store.settings, [part.role for part in readiness.living_parts(store)])
        with store.read() as db:
            yield from _contents(db, store.settings)


def _service(settings: Settings, roles: list[str]) -> Iterator[Finding]:
    for role in (readiness.LISTENER, readiness.WORKER):
        if role in roles:
            yield ok(role, f"{roles.count(role)} ready")
        else:
            yield warning(role, "none is running", "start `thyrad serve`; if it runs, read its log")
    if roles:
        return
    for name, host, port in (
        ("dicom_port", settings.dicom_host, settings.dicom_port),
        ("http_port", settings.http_host, settings.http_port),
        ("hl7_port", settings.hl7_host, settings.hl7_port),
    ):
        try:
            if port:
                family = socket.AF_INET6 if ":" in host else socket.AF_INET
                socket.create_server((host, port), family=family).close()
        except OSError as error:
            mend = f"stop what uses it, or change {name} or its host"
            yield warning(name, f"cannot listen on {host}:{port}: {os.strerror(error.errno or 0)}", mend)


def _contents(db: Session, settings: Settings) -> Iterator[Finding]:
    if not accounts.every(db, program=False):
        yield warning("logins", "nobody can log in", "thyrad users add NAME --admin")
    for state, then in ((State.FAILED, "retry"), (State.HELD, "resolve")):
        if count := db.scalar(select(func.count()).where(StudyRow.state == state)):
            mend = f"thyrad jobs list --state {state}, then thyrad jobs {then}"
            yield warning("studies", f"{count} {state}", mend)
    undelivered = select(OutboxRow.destination, func.count(), func.max(OutboxRow.error))
    for name, count, error in db.execute(undelivered.group_by(OutboxRow.destination)):
        if name not in settings.recipients:
            mend = f"give {name} an address again, with shadow off"
            yield fault("outbox", f"{count} objects wait for {name}, to which nothing is sent any more", mend)
        elif error:
            yield warning(
                "outbox", f"{count} objects wait for {name}: {error}", "thyrad jobs list --state delivering"
            )
    same_id = LabRow.patient_id == StudyRow.patient_id
    matched = exists().where(same_id, LabRow.issuer == StudyRow.issuer).correlate(StudyRow)
    for theirs, ours in db.execute(
        select(LabRow.issuer, StudyRow.issuer).where(same_id, ~matched).distinct()
    ):
        text = f"results of issuer {theirs!r} are not used for studies of {ours!r} with the same patient id"
        yield warning(
            "labs", text, f'if they are the same patients, add "{theirs}" = "{ours}" to hl7_issuers'
        )


def _plugins(settings: Settings) -> Iterator[Finding]:
    registry, shelf = discover(settings.disabled_plugins), Shelf(settings.data_dir / "models")
    for name, reason in registry.unavailable.items():
        yield fault(f"plugin {name}", reason, "reinstall its package, or list it in disabled_plugins")
    if os.access(settings.data_dir, os.X_OK):  # or else the disk's fault says it all
        yield from (_model(plugin, shelf) for plugin in registry.plugins)
    names = {plugin.name for plugin in registry.plugins}
    for name in sorted({*settings.providers.values(), *settings.plugin_options} - names):
        mend = f"in providers and plugin_options, use {', '.join(sorted(names))}"
        yield warning("settings", f"no plugin named {name} is running", mend)
    if settings.engine == "pyradiomics" and not importlib.util.find_spec("radiomics"):
        yield fault(
            "engine", "PyRadiomics is not installed", "install thyrad's `pyradiomics` extra, or unset engine"
        )


def _model(plugin: Plugin, shelf: Shelf) -> Finding:
    subject = f"plugin {plugin.name}"
    try:
        model = shelf.active(plugin)
    except InputError as error:
        return fault(subject, str(error), f"thyrad models rollback {plugin.name}, or install the model again")
    if model is None:
        return ok(subject, "loaded, with no model file")
    if model.origin == "synthetic":
        return warning(subject, f"model {model.id} scores only phantoms", f"thyrad train {plugin.name}")
    return ok(subject, f"model {model.id}, {model.origin}")


def _peers(settings: Settings) -> Iterator[Finding]:
    peers = settings.recipients | ({"fetch_from": settings.fetch_from} if settings.fetch_from else {})
    if settings.shadow:
        yield warning(
            "peers", "shadow mode is on, so no report is sent", "turn shadow off when the trial ends"
        )
    elif not settings.recipients:
        yield warning("peers", "reports are sent nowhere", "set pacs to AET@host:port")
    with ThreadPoolExecutor() as threads:
        yield from threads.map(lambda name: _peer(f"peer {name}", peers[name], settings), peers)


def _peer(subject: str, peer: Peer, settings: Settings) -> Finding:
    try:
        with closing(archive_at(peer, settings)) as archive:
            archive.check()
    except InputError as error:
        return fault(subject, f"{peer.address}: {error}", _peer_mend(peer, settings))
    return ok(subject, f"{peer.address} answers")


def _peer_mend(peer: Peer, settings: Settings) -> str:
    if peer.dimse is None:
        return "check the URL, its `authorization`, and that tls_ca trusts its certificate"
    if not is_listening(peer.dimse.host, peer.dimse.port):
        return "nothing listens there: start it, and check the host, the port and the firewall"
    certificates = "; each side must trust the other's certificate" if peer.dimse.tls else ""
    return (
        f"check its AE title and whether it speaks TLS, and have it allow {settings.ae_title}{certificates}"
    )

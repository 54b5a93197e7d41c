"""The database, which is the truth, with the spool and the broker that go with it."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from pydantic_core import to_json
from sqlalchemy import Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from thyrad.errors import InputError
from thyrad_service.broker import Broker
from thyrad_service.settings import Settings
from thyrad_service.store import schema
from thyrad_service.store.spool import Spool

SQLITE_FILE = "thyrad.sqlite"
_LOCK_TIMEOUT_S = 20

# Errors quote no patient, and a NaN is stored as null, since PostgreSQL's JSON has none.
_ENGINE_OPTIONS: dict[str, Any] = {
    "hide_parameters": True,
    "json_serializer": lambda value: to_json(value, inf_nan_mode="null").decode(),
}

Unavailable = OperationalError  # what a transaction raises while the database is away


class Transaction(Session):
    """A writing session. What it notes here is told to the broker once it has committed."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine, expire_on_commit=False)
        self.due_studies: set[int] = set()
        self.fills_outbox = False


class Store:
    def __init__(self, settings: Settings) -> None:
        """Connects to nothing yet. Use `open`, unless the database may be away."""
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.settings = settings
        self.spool = Spool(settings.data_dir / "spool", settings.min_free_mb)
        self.broker = Broker(settings)
        self.engine = _engine(settings)
        self._writer = self.engine.execution_options(writing=True)

    @classmethod
    def open(cls, settings: Settings) -> Self:
        store = cls(settings)
        store.upgrade()
        return store

    def upgrade(self) -> None:
        """Create the tables, or bring them up to date."""
        with self._writer.begin() as connection:
            schema.upgrade(connection)

    def close(self) -> None:
        self.broker.close()
        self.engine.dispose()

    def read(self) -> Session:
        return Session(self.engine)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """Commits at the end. On SQLite it shuts out every other writer, so keep it short."""
        with Transaction(self._writer) as db, db.begin():
            yield db
        self.broker.wake_workers(db.due_studies)
        if db.fills_outbox:
            self.broker.wake_courier()


def _engine(settings: Settings) -> Engine:
    url = make_url(settings.database_url or "sqlite://")
    if url.drivername == "sqlite":
        path = Path(url.database or settings.data_dir / SQLITE_FILE)
        if not path.exists():
            path.touch(mode=0o600)
        engine = create_engine(
            url.set(database=str(path)),
            connect_args={"timeout": _LOCK_TIMEOUT_S, "isolation_level": None},
            **_ENGINE_OPTIONS,
            max_overflow=-1,
        )
        event.listen(engine, "connect", _set_up_sqlite)
        event.listen(engine, "begin", _begin_sqlite)
        return engine
    # A server or a client that vanishes without a word must not hold a part, or a study's lock, for long.
    limits = {
        "connect_timeout": 5,
        "keepalives_idle": 10,
        "keepalives_interval": 5,
        "keepalives_count": 3,
        "tcp_user_timeout": 25_000,
        "options": f"-c lock_timeout={_LOCK_TIMEOUT_S}s -c idle_in_transaction_session_timeout=60s",
    }
    try:
        return create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args={name: value for name, value in limits.items() if name not in url.query},
            **_ENGINE_OPTIONS,
            pool_pre_ping=True,
        )
    except ImportError:
        raise InputError("PostgreSQL needs thyrad's `postgres` extra") from None


def _set_up_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    # secure_delete overwrites what a purge removes.
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: Connection) -> None:
    # A transaction that began by reading fails at once, without waiting, if another has written since.
    writing = connection.get_execution_options().get("writing")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")

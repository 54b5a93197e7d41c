"""Backup and restore.

A backup is a folder laid out as a data folder is, with the tables in SQLite whichever database they came
from, so it can be restored to either. Its manifest is written last, and lists every file with its digest.
"""

import datetime as dt
import hashlib
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError
from sqlalchemy import URL, Connection, Table, func, insert, select

from thyrad import __version__
from thyrad.errors import InputError
from thyrad_service.readiness import living_parts
from thyrad_service.settings import Settings
from thyrad_service.store import SQLITE_FILE, Store, schema
from thyrad_service.store.columns import now
from thyrad_service.store.spool import sync
from thyrad_service.store.studies import audit
from thyrad_service.store.tables import InstanceRow, KeyImageRow, PartRow
from thyrad_service.web.tables import AccountRow

MANIFEST = "backup.json"
_ROWS_AT_ONCE = 500


class Manifest(BaseModel):
    format: Literal[1] = 1
    release: str
    made_at: dt.datetime
    files: dict[str, str]  # by path, the SHA-256
    lost: list[str]  # files that the database names, and the data folder no longer had


def back_up(store: Store, target: Path, actor: str) -> Manifest:
    """Everything acknowledged before the call is in it, however busy the service is."""
    source = store.settings.data_dir
    with store.engine.connect() as connection:
        if schema.current(connection) != schema.revisions()[-1]:
            raise InputError(
                "the database is empty or of another release; back up with the release that runs"
            )
    if target.exists() and any(target.iterdir()):
        raise InputError(f"{target} is not empty; a backup goes in a folder of its own")
    target.mkdir(parents=True, exist_ok=True)
    target.chmod(0o700)
    made_at = now()

    # The inbox first: an object that leaves it meanwhile is in the tables by the time that they are read.
    store.spool.tidy_inbox()
    _copy_files((path.relative_to(source) for path in store.spool.unindexed()), source, target)
    lost = _copy_studies(store, target)
    for _ in range(2):  # the second time for a model that was installed and activated during the first
        models = (path for path in source.glob("models/**/[!.]*") if path.is_file())
        _copy_files([path.relative_to(source) for path in models], source, target)

    sync([*target.rglob("*")])
    files = {
        str(path.relative_to(target)): _digest(path) for path in sorted(target.rglob("*")) if path.is_file()
    }
    manifest = Manifest(release=__version__, made_at=made_at, files=files, lost=sorted(map(str, lost)))
    (target / MANIFEST).write_text(manifest.model_dump_json(indent=1))
    sync([target / MANIFEST, target, target.parent])
    with store.write() as db:
        audit(db, actor, "backup", files=len(files))
    return manifest


def restore(store: Store, source: Path, actor: str) -> Manifest:
    """Into an installation that holds nothing. If it is cut short, it can be run again."""
    manifest, target = verify(source), store.settings.data_dir
    files = [Path(name) for name in manifest.files if name != SQLITE_FILE]
    if living_parts(store):
        raise InputError("thyrad is running on this database; stop it first")
    with store.read() as db:
        _check_empty(db.connection())
    for file in files:
        if (target / file).exists() and _digest(target / file) != manifest.files[str(file)]:
            raise InputError(f"{target / file} would be overwritten; restore into a new data folder")
    with tempfile.TemporaryDirectory(dir=target) as scratch:
        # Opening a copy brings an earlier release's tables up to date, and leaves the backup as it is.
        shutil.copyfile(source / SQLITE_FILE, Path(scratch, SQLITE_FILE))
        with _embedded(store.settings, Path(scratch, SQLITE_FILE)) as saved, saved.engine.connect() as rows:
            _copy_files(files, source, target)
            sync({target / path for file in files for path in (file, *file.parents)})
            with store.write() as db:
                _check_empty(db.connection())
                _copy_tables(rows, db.connection())
                audit(db, actor, "restore", made_at=manifest.made_at.isoformat())
    return manifest


def verify(folder: Path) -> Manifest:
    try:
        manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except FileNotFoundError:
        raise InputError(f"{folder} has no {MANIFEST}: it is no backup, or one that was cut short") from None
    except ValidationError:
        raise InputError(f"{folder / MANIFEST} is damaged, or from a later release") from None
    for name, digest in manifest.files.items():
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise InputError(f"{MANIFEST} names a file outside the backup")
        if not (folder / name).is_file() or _digest(folder / name) != digest:
            raise InputError(f"the backup is damaged: {name} is missing or has changed")
    return manifest


def _copy_studies(store: Store, target: Path) -> set[Path]:
    """The tables as of one instant, and the files that they name. Returns those that are lost.

    A file may be deleted, with its row, after that instant. Then a later instant is taken.
    """
    source, spool = store.settings.data_dir, Path(store.spool.root.name)
    named: set[Path] = set()
    missing: set[Path] = set()
    while True:
        earlier, missing_before = named, missing
        named = {spool / path for path in _snapshot(store, target / SQLITE_FILE)}
        for file in earlier - named:
            (target / file).unlink(missing_ok=True)
        missing = _copy_files(named, source, target)
        if missing <= missing_before:
            return missing


def _snapshot(store: Store, path: Path) -> list[str]:
    """Returns the paths that it names in the spool."""
    path.unlink(missing_ok=True)
    # SQLite's transactions are serializable as they are.
    one_instant = {"isolation_level": "REPEATABLE READ"} if store.engine.name == "postgresql" else {}
    engine = store.engine.execution_options(**one_instant)
    with _embedded(store.settings, path) as copy, copy.write() as db, engine.connect() as rows:
        _copy_tables(rows, db.connection())
        return [*db.scalars(select(InstanceRow.path)), *db.scalars(select(KeyImageRow.path))]


@contextmanager
def _embedded(settings: Settings, path: Path) -> Iterator[Store]:
    url = URL.create("sqlite", database=str(path)).render_as_string()
    with closing(Store.open(settings.model_copy(update={"database_url": url}))) as store:
        yield store


def _tables() -> list[Table]:
    """Each after those that it refers to. The web part's share the same metadata."""
    return [table for table in AccountRow.metadata.sorted_tables if table is not PartRow.__table__]


def _check_empty(connection: Connection) -> None:
    for table in _tables():
        if connection.execute(select(table).limit(1)).first():
            raise InputError(f"the database already holds {table.name}; restore into a new, empty one")


def _copy_tables(source: Connection, target: Connection) -> None:
    for table in _tables():
        rows = source.execute(select(table).execution_options(yield_per=_ROWS_AT_ONCE))
        for batch in rows.mappings().partitions():
            target.execute(insert(table), [dict(row) for row in batch])
        if target.dialect.name == "postgresql" and (key := table.autoincrement_column) is not None:
            target.execute(
                select(func.setval(func.pg_get_serial_sequence(table.name, key.name), func.max(key)))
            )


def _copy_files(files: Iterable[Path], source: Path, target: Path) -> set[Path]:
    """Those that the target lacks. Returns those that the source lacks too."""
    missing = set()
    for file in files:
        if not (copy := target / file).exists():
            copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft = copy.with_name(f".{copy.name}.copy")
            draft.unlink(missing_ok=True)
            try:
                shutil.copy2(source / file, draft)
                draft.rename(copy)
            except FileNotFoundError:
                draft.unlink(missing_ok=True)
                missing.add(file)
    return missing


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

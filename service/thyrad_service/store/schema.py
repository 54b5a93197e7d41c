"""Bringing a database up to this release's tables."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from thyrad.errors import InputError

MIGRATIONS = Path(__file__).parent / "migrations"
_UPGRADE_LOCK = 0x74687972  # any number that PostgreSQL's other advisory locks don't use


def revisions() -> list[str]:
    """Oldest first. Each file's name begins with its revision, so that Alembic is loaded only to upgrade."""
    return sorted(path.name.partition("_")[0] for path in MIGRATIONS.glob("versions/[0-9]*.py"))


def current(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


def upgrade(connection: Connection) -> None:
    """Within a writing transaction. Parts that start together take turns."""
    if connection.dialect.name == "postgresql":
        connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _UPGRADE_LOCK})
    found = current(connection)
    if found == revisions()[-1]:
        return
    if found and found not in revisions():
        raise InputError(f"the database has format {found}, from a later release; upgrade thyrad")

    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")

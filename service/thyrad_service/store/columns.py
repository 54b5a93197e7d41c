"""The base of every table, and column types that behave alike on SQLite and PostgreSQL."""

import datetime as dt
from enum import StrEnum
from typing import Annotated, Any, ClassVar

from sqlalchemy import JSON, BigInteger, DateTime, Dialect, Enum, ForeignKey, Integer, MetaData, TypeDecorator
from sqlalchemy import Text as SqlText
from sqlalchemy.orm import DeclarativeBase, mapped_column


def now() -> dt.datetime:
    return dt.datetime.now(dt.UTC)


class Time(TypeDecorator[dt.datetime]):
    """An instant, stored in UTC. SQLite would drop the zone."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: dt.datetime | None, dialect: Dialect) -> dt.datetime | None:
        return value and value.astimezone(dt.UTC).replace(tzinfo=None)

    def process_result_value(self, value: dt.datetime | None, dialect: Dialect) -> dt.datetime | None:
        return value and value.replace(tzinfo=dt.UTC)


class Text(TypeDecorator[str]):
    """Text without NUL, which senders pad with and PostgreSQL refuses."""

    impl = SqlText
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "")


# SQLite numbers the rows only of a key that is spelled INTEGER, which has 64 bits there.
ROW_ID = BigInteger().with_variant(Integer(), "sqlite")

Id = Annotated[int, mapped_column(ROW_ID, primary_key=True)]
StudyId = Annotated[int, mapped_column(ROW_ID, ForeignKey("studies.id", ondelete="CASCADE"))]
ReportId = Annotated[int, mapped_column(ROW_ID, ForeignKey("reports.id", ondelete="CASCADE"))]


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: Text,
        dt.datetime: Time,
        dict[str, Any]: JSON(none_as_null=True),
        list[int]: JSON,
        list[str]: JSON,
        list[list[str]]: JSON(none_as_null=True),
        StrEnum: Enum(
            StrEnum, native_enum=False, length=32, values_callable=lambda enum: [m.value for m in enum]
        ),
    }

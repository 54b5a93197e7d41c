"""The web part's own tables."""

import datetime as dt
from enum import StrEnum, auto

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from thyrad_service.store.columns import ROW_ID, Base, Id, StudyId, now
from thyrad_service.store.tables import StudyRow
from thyrad_service.web.roles import Role

# A search for part of a name has to look at every study. This lets it do so without reading their rows.
Index("ix_studies_search", StudyRow.updated_at, StudyRow.id, StudyRow.state, StudyRow.search_text)


class AccountRow(Base):
    """A person or a program. They share one set of names, so that a name in the audit trail is clear."""

    __tablename__ = "accounts"

    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)
    role: Mapped[Role]
    program: Mapped[bool]
    password_hash: Mapped[str | None]
    tries: Mapped[int] = mapped_column(default=0)  # at the password, since the last that succeeded
    tried_at: Mapped[dt.datetime | None]
    created_at: Mapped[dt.datetime] = mapped_column(default=now)


class SecretKind(StrEnum):
    TOKEN = auto()  # a login's or a program's
    LINK = auto()  # logs a person in until they have chosen a password


class SecretRow(Base):
    __tablename__ = "secrets"

    digest: Mapped[str] = mapped_column(primary_key=True)  # the secret itself is never stored
    account_id: Mapped[int] = mapped_column(ROW_ID, ForeignKey("accounts.id", ondelete="CASCADE"), index=True)
    kind: Mapped[SecretKind]
    expires_at: Mapped[dt.datetime | None]


class VersionRow(Base):
    """How many times readers have changed a nodule, and who did so last."""

    __tablename__ = "versions"

    study_id: Mapped[StudyId] = mapped_column(primary_key=True)
    nodule_id: Mapped[str] = mapped_column(primary_key=True)  # empty for the facts about the patient
    version: Mapped[int]
    author: Mapped[str]

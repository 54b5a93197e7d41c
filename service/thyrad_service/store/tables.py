"""The tables. Deleting a study deletes every row that belongs to it, but for the audit trail."""

import datetime as dt
from enum import StrEnum, auto
from typing import Any

from sqlalchemy import BigInteger, ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from thyrad.study import Patient
from thyrad_service.store.columns import ROW_ID, Base, Id, ReportId, StudyId, now


class State(StrEnum):
    WAITING = auto()  # for an outline, or for the images that one names
    QUEUED = auto()  # its input has changed, and a worker has it or soon will
    HELD = auto()  # until an administrator chooses
    NOT_SCORED = auto()  # nothing in it can be scored
    SCORED = auto()  # it has a report, which is to be sent nowhere
    DELIVERING = auto()
    REPORTED = auto()
    FAILED = auto()  # set aside, since every try at it failed


class NamesPatient:
    patient_id: Mapped[str] = mapped_column(default="")
    issuer: Mapped[str] = mapped_column(default="")
    patient_name: Mapped[str] = mapped_column(default="")

    @property
    def patient(self) -> Patient:
        return Patient(self.patient_id, self.issuer, self.patient_name)


class StudyRow(NamesPatient, Base):
    __tablename__ = "studies"
    __table_args__ = (
        Index(None, "updated_at", "id"),
        Index(None, "state", "updated_at", "id"),
        Index(None, "patient_id", "issuer"),
    )

    id: Mapped[Id]
    uid: Mapped[str] = mapped_column(unique=True)
    accession: Mapped[str] = mapped_column(default="", index=True)
    date: Mapped[dt.date | None]
    description: Mapped[str] = mapped_column(default="")
    search_text: Mapped[str] = mapped_column(default="")  # the accession, id and name, case-folded

    state: Mapped[State] = mapped_column(default=State.WAITING)
    reason: Mapped[str] = mapped_column(default="")
    revision: Mapped[int] = mapped_column(default=0)
    scored_revision: Mapped[int] = mapped_column(default=0)  # the one that its `ResultRow` reflects
    outlined: Mapped[bool] = mapped_column(default=False)  # whether it has ever held more than images
    # {"nodules": [{"label", "site", "action", "provisional"}], "notes": [what is lacking or unused]}
    summary: Mapped[dict[str, Any] | None]
    awaited: Mapped[list[list[str]] | None] = mapped_column(deferred=True)  # what each waiting region lacks
    received_at: Mapped[dt.datetime] = mapped_column(default=now)
    updated_at: Mapped[dt.datetime] = mapped_column(default=now)

    @property
    def day(self) -> dt.date:
        """Its date or, if the header has none, the day on which it came."""
        return self.date or self.received_at.date()

    def enter(self, state: State, reason: str) -> None:
        self.state, self.reason, self.updated_at = state, reason, now()


class Standing(StrEnum):
    IN_USE = auto()
    RIVAL = auto()  # its UID came before with other bytes
    SET_ASIDE = auto()  # an administrator chose another
    DAMAGED = auto()  # its `record` is {"damage": the cause}


class InstanceRow(NamesPatient, Base):
    __tablename__ = "instances"

    id: Mapped[Id]
    study_id: Mapped[StudyId] = mapped_column(index=True)
    sop_instance_uid: Mapped[str] = mapped_column(index=True)
    sop_class_uid: Mapped[str]
    series_uid: Mapped[str]
    standing: Mapped[Standing] = mapped_column(default=Standing.IN_USE)
    path: Mapped[str]  # within the spool
    size_bytes: Mapped[int] = mapped_column(BigInteger)
    record: Mapped[dict[str, Any]]  # from which `thyrad.imaging.Instance` is built with no file read
    sender: Mapped[str]
    received_at: Mapped[dt.datetime] = mapped_column(default=now)


class HoldKind(StrEnum):
    PATIENT = auto()  # the study's objects name different patients
    CONTENT = auto()  # one UID came with different contents


class HoldRow(Base):
    """A choice that waits for an administrator. The row goes when it is made."""

    __tablename__ = "holds"

    id: Mapped[Id]
    study_id: Mapped[StudyId] = mapped_column(index=True)
    kind: Mapped[HoldKind]
    reason: Mapped[str]
    choices: Mapped[list[int]]  # ids of instances, one for each patient or content, earliest first
    created_at: Mapped[dt.datetime] = mapped_column(default=now)


class ViewRow(Base):
    """The nodule to which a view belongs, so that its id survives revisions and joins."""

    __tablename__ = "views"

    study_id: Mapped[StudyId] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    nodule_id: Mapped[str]
    kind: Mapped[str | None]  # a `ViewKind`, if a reader has said what the view shows


class FactRow(Base):
    """What a reader entered."""

    __tablename__ = "facts"

    study_id: Mapped[StudyId] = mapped_column(primary_key=True)
    nodule_id: Mapped[str] = mapped_column(primary_key=True)  # empty for a fact about the patient
    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str]  # as `thyrad.facts.text.spell` gives it
    author: Mapped[str]
    entered_at: Mapped[dt.datetime] = mapped_column(default=now)


class DrawingRow(Base):
    """What a reader drew."""

    __tablename__ = "drawings"

    study_id: Mapped[StudyId] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    drawing: Mapped[dict[str, Any]]  # as `edits.DRAWING` dumps it
    author: Mapped[str]


class LabRow(Base):
    __tablename__ = "labs"
    __table_args__ = (Index(None, "patient_id", "issuer"),)

    id: Mapped[Id]
    patient_id: Mapped[str]
    issuer: Mapped[str]
    name: Mapped[str]
    value: Mapped[str]  # as `thyrad.facts.text.spell` gives it, with the range and the date
    taken: Mapped[dt.date]
    order: Mapped[str] = mapped_column("order_number", default="")  # by which a correction finds it
    corrected: Mapped[bool] = mapped_column(default=False)  # then only another correction replaces it
    received_at: Mapped[dt.datetime] = mapped_column(default=now)


class FocusRow(Base):
    """A nodule that was scored on PET."""

    __tablename__ = "foci"

    study_id: Mapped[StudyId] = mapped_column(primary_key=True)
    nodule_id: Mapped[str] = mapped_column(primary_key=True)
    site: Mapped[str | None]


class FocusLinkRow(Base):
    """What the reader of a later study made of a PET focus."""

    __tablename__ = "focus_links"

    study_id: Mapped[StudyId] = mapped_column(primary_key=True)  # the later study
    focus_id: Mapped[str] = mapped_column(primary_key=True)  # the focus's `nodule_id`
    nodule_id: Mapped[str | None]  # the nodule that it is; None if dismissed
    author: Mapped[str]
    entered_at: Mapped[dt.datetime] = mapped_column(default=now)


class JobRow(Base):
    """A study that has to be scored. The row goes when its latest revision has been."""

    __tablename__ = "jobs"

    study_id: Mapped[StudyId] = mapped_column(primary_key=True)
    # When a worker may take it, which for a running job is the end of the lease. None once set aside.
    due_at: Mapped[dt.datetime | None] = mapped_column(index=True)
    not_before: Mapped[dt.datetime]  # when its input will have settled
    woken_at: Mapped[dt.datetime | None]  # when a message for it last went to the broker
    lease: Mapped[str | None]  # the token of the worker that has it
    attempts: Mapped[int] = mapped_column(default=0)
    error: Mapped[str] = mapped_column(default="")
    created_at: Mapped[dt.datetime] = mapped_column(default=now)


class ResultRow(Base):
    """The latest assessment of a study, whether or not it called for a new report."""

    __tablename__ = "results"

    study_id: Mapped[StudyId] = mapped_column(primary_key=True)
    study_json: Mapped[dict[str, Any]]


class ReportRow(Base):
    __tablename__ = "reports"
    __table_args__ = (UniqueConstraint("study_id", "number"),)

    id: Mapped[Id]
    study_id: Mapped[StudyId]
    number: Mapped[int]  # from 1; each report names the one before as its predecessor
    revision: Mapped[int]
    sop_instance_uid: Mapped[str]
    series_uid: Mapped[str]
    digest: Mapped[str]  # of what it says, and of whom
    posted: Mapped[bool] = mapped_column(default=False)  # whether it was ever put in the outbox
    illustrated: Mapped[bool] = mapped_column(default=False)  # whether its key images have been made
    created_at: Mapped[dt.datetime] = mapped_column(default=now)
    text: Mapped[str] = mapped_column(deferred=True)
    study_json: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    dicom: Mapped[bytes] = mapped_column(deferred=True)  # a Part 10 file


class KeyImageRow(Base):
    __tablename__ = "key_images"

    id: Mapped[Id]
    report_id: Mapped[ReportId] = mapped_column(index=True)
    nodule_id: Mapped[str]
    sop_instance_uid: Mapped[str]
    path: Mapped[str]  # of a Part 10 file, within the spool


class OutboxRow(Base):
    """A report, or one of its key images, that an archive has not yet taken. The row goes when it has."""

    __tablename__ = "outbox"

    id: Mapped[Id]
    study_id: Mapped[StudyId] = mapped_column(index=True)
    report_id: Mapped[ReportId] = mapped_column(index=True)
    key_image_id: Mapped[int | None] = mapped_column(
        ROW_ID, ForeignKey("key_images.id", ondelete="CASCADE"), index=True
    )
    destination: Mapped[str]
    attempts: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[dt.datetime] = mapped_column(default=now)
    error: Mapped[str] = mapped_column(default="")
    created_at: Mapped[dt.datetime] = mapped_column(default=now)


class FetchRow(Base):
    """Images that an outline names, to be asked of the archive."""

    __tablename__ = "fetches"

    study_id: Mapped[StudyId] = mapped_column(primary_key=True)
    series: Mapped[list[str]]  # if empty, the whole study
    attempts: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[dt.datetime | None] = mapped_column(index=True)  # None once asked often enough


class AuditRow(Base):
    __tablename__ = "audit"

    id: Mapped[Id]
    at: Mapped[dt.datetime] = mapped_column(default=now, index=True)
    actor: Mapped[str]
    action: Mapped[str]
    study_uid: Mapped[str | None] = mapped_column(index=True)
    detail: Mapped[dict[str, Any]]


class PartRow(Base):
    """A process that is ready for work, and its last sign of life."""

    __tablename__ = "parts"

    host: Mapped[str] = mapped_column(primary_key=True)
    pid: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    role: Mapped[str]
    seen_at: Mapped[dt.datetime]

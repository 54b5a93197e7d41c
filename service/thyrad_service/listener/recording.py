"""From the inbox to the tables: one transaction for any number of one study's objects."""

import datetime as dt
import filecmp
import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Row, insert, select
from sqlalchemy.exc import IntegrityError

from thyrad.errors import InputError
from thyrad.imaging import Instance, ObjectKind
from thyrad_service.listener.intake import LONGEST_TEXT, Arrival, receive
from thyrad_service.store import Store, Transaction, Unavailable
from thyrad_service.store.studies import lock_study, name_patient, revise
from thyrad_service.store.tables import InstanceRow, Standing, State, StudyRow

# How long a study may be held back for more of it. With the sweep's period it comes to two seconds.
HOLD_S = 1.7
NO_OUTLINE = "No outline yet. Send a segmentation, or draw the nodule."

_IMAGES = (ObjectKind.ULTRASOUND, ObjectKind.PET)
_TRICKLE = 8  # slices in a batch, as from a sender that makes an association for each

log = logging.getLogger(__name__)


def ingest(store: Store, chunks: Iterable[bytes], *, sender: str) -> Arrival:
    """Receive and record one Part 10 file, given in chunks. Raises `Refused`."""
    arrival = receive(store.spool, chunks, sender)
    if arrival.wanted:
        with suppress(Unavailable, OSError):  # it is safe in the inbox, where the listener will find it
            record(store, [arrival], store.settings.settle_s)
    return arrival


def record(store: Store, arrivals: Sequence[Arrival], delay_s: float) -> bool:
    """Whether any was new. Doing it twice does no harm, so a crash at any point is mended by a repeat."""
    with store.write() as db:
        study = lock_study(db, arrivals[0].study_uid) or _new_study(db, arrivals[0])
        fresh = _drop_repeats(db, store.spool.root, study, arrivals)
        if fresh:
            paths = store.spool.place(
                [arrival.path for arrival, _ in fresh], study.uid, is_new=not study.revision
            )
            rows = [_row(study, *pair, path) for pair, path in zip(fresh, paths, strict=True)]
            db.execute(insert(InstanceRow.__table__), rows)  # type: ignore[arg-type]
            _note_change(db, study, fresh, delay_s)
    for arrival in arrivals:
        arrival.path.unlink(missing_ok=True)
    log.debug("Objects were recorded", extra={"study": study.id, "new": len(fresh), "all": len(arrivals)})
    return bool(fresh)


def _new_study(db: Transaction, first: Arrival) -> StudyRow:
    study = StudyRow(uid=first.study_uid, accession=first.record["accession"])
    if date := first.record.get("study_date"):
        study.date = dt.date.fromisoformat(date)
    with suppress(InputError):
        study.description = Instance.read(first.path).elements.text("StudyDescription")[:LONGEST_TEXT]
    name_patient(study, first.patient)
    try:
        with db.begin_nested():
            db.add(study)
    except IntegrityError:  # another part has just made it
        return db.scalars(select(StudyRow).filter_by(uid=study.uid).with_for_update(key_share=True)).one()
    return study


def _drop_repeats(
    db: Transaction, root: Path, study: StudyRow, arrivals: Sequence[Arrival]
) -> list[tuple[Arrival, Standing]]:
    """Those whose bytes are new. Whether a rival's content is new as well is for a worker to find out."""
    rows: Sequence[Row[str, str, Standing, int]] = db.execute(
        select(InstanceRow.sop_instance_uid, InstanceRow.path, InstanceRow.standing, InstanceRow.study_id)
        .where(InstanceRow.sop_instance_uid.in_({arrival.sop_instance_uid for arrival in arrivals}))
    ).all()  # fmt: skip
    copies = defaultdict(list)
    for uid, path, _, study_id in rows:
        if study_id == study.id:
            copies[uid].append(root / path)
    taken = {uid for uid, _, standing, _ in rows if standing in (Standing.IN_USE, Standing.RIVAL)}

    fresh = []
    for arrival in arrivals:
        uid = arrival.sop_instance_uid
        if any(_same_bytes(arrival.path, copy) for copy in copies[uid]):
            continue
        copies[uid].append(arrival.path)
        if arrival.kind is None:
            fresh.append((arrival, Standing.DAMAGED))
        else:
            fresh.append((arrival, Standing.RIVAL if uid in taken else Standing.IN_USE))
            taken.add(uid)
    return fresh


def _same_bytes(path: Path, other: Path) -> bool:
    return path.name == other.name or (other.exists() and filecmp.cmp(path, other, shallow=False))


def _row(study: StudyRow, arrival: Arrival, standing: Standing, path: str) -> dict[str, object]:
    return {
        "study_id": study.id,
        "sop_instance_uid": arrival.sop_instance_uid,
        "sop_class_uid": arrival.sop_class_uid,
        "series_uid": arrival.series_uid,
        "patient_id": arrival.patient.id,
        "issuer": arrival.patient.issuer,
        "patient_name": arrival.patient.name,
        "standing": standing,
        "path": path,
        "size_bytes": arrival.path.stat().st_size,
        "record": arrival.record,
        "sender": arrival.sender,
    }


def _note_change(
    db: Transaction, study: StudyRow, fresh: Sequence[tuple[Arrival, Standing]], delay_s: float
) -> None:
    """Trouble no worker with images that nobody has outlined, nor with each slice of a series."""
    plain = all(
        standing is Standing.IN_USE and arrival.kind in _IMAGES and arrival.patient == study.patient
        for arrival, standing in fresh
    )
    if plain and not study.outlined:
        study.revision = study.scored_revision = study.revision + 1
        study.enter(State.WAITING, NO_OUTLINE)
        return
    trickles = len(fresh) <= _TRICKLE and all(arrival.kind is ObjectKind.PET for arrival, _ in fresh)
    if plain and trickles and study.awaited is not None:
        arrived = {arrival.sop_instance_uid for arrival, _ in fresh}
        lacking = [[uid for uid in awaited if uid not in arrived] for awaited in study.awaited]
        if all(lacking):
            revise(db, study, delay_s=max(delay_s, HOLD_S))
            study.awaited = lacking
            return
    revise(db, study, delay_s=delay_s)

"""STOW-RS: the Store transaction of DICOMweb (PS3.18 10.5), for Part 10 files."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

import anyio.from_thread
import anyio.to_thread
from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import JSONResponse
from pydicom import Dataset
from python_multipart.multipart import parse_options_header
from starlette.requests import ClientDisconnect

from thyrad.imaging.limits import GIB
from thyrad_service.listener.intake import Arrival, Refused, Status, receive
from thyrad_service.listener.recording import record
from thyrad_service.store import Store, Unavailable
from thyrad_service.web.access import Sender, TheStore
from thyrad_service.web.multipart import BrokenBody, parts

MAX_REQUEST_BYTES = 16 * GIB
MAX_OBJECTS = 10_000
_SILENT_S = 60

router = APIRouter(prefix="/dicomweb", tags=["DICOMweb"], max_body_size=MAX_REQUEST_BYTES)

# Uploads have threads of their own, so that slow senders never keep a reader waiting.
_uploads = anyio.CapacityLimiter(64)


class DicomJson(JSONResponse):
    media_type = "application/dicom+json"


@router.post("/studies", response_class=DicomJson)
async def store_instances(request: Request, by: Sender, store: TheStore) -> DicomJson:
    """Takes `multipart/related; type="application/dicom"`. What the answer lists as stored is durable."""
    return await _receive(request, store, by.name, None)


@router.post("/studies/{study_uid}", response_class=DicomJson)
async def store_instances_of_study(
    study_uid: str, request: Request, by: Sender, store: TheStore
) -> DicomJson:
    """The same, but an object of another study is refused."""
    return await _receive(request, store, by.name, study_uid)


async def _receive(request: Request, store: Store, sender: str, study_uid: str | None) -> DicomJson:
    media_type, options = parse_options_header(request.headers.get("content-type"))
    inner = options.get(b"type", b"application/dicom")
    if (media_type.lower(), inner.lower()) != (b"multipart/related", b"application/dicom"):
        raise HTTPException(415, 'Send multipart/related; type="application/dicom".')
    files = parts(_chunks(request), options.get(b"boundary", b""))
    return await anyio.to_thread.run_sync(_store_all, store, files, sender, study_uid, limiter=_uploads)


def _store_all(
    store: Store, files: Iterable[Iterable[bytes]], sender: str, study_uid: str | None
) -> DicomJson:
    stored, failed, by_study = [], [], defaultdict(list)
    for count, file in enumerate(files):
        if count == MAX_OBJECTS:
            raise HTTPException(413, f"One request takes at most {MAX_OBJECTS:,} objects.")
        try:
            arrival = receive(store.spool, file, sender)
        except Refused as refusal:
            failed.append(_failure(Dataset(), refusal))
            continue
        if study_uid not in (None, arrival.study_uid):
            arrival.path.unlink(missing_ok=True)
            failed.append(
                _failure(_reference(arrival), Refused(Status.CANNOT_UNDERSTAND, "of another study"))
            )
            continue
        stored.append(_reference(arrival))
        if arrival.wanted:
            by_study[arrival.study_uid].append(arrival)
    # Recorded together, a request makes one report. What is not recorded is safe in the inbox, where the
    # listener finds it.
    with suppress(Unavailable, OSError):
        for arrivals in by_study.values():
            record(store, arrivals, store.settings.settle_s)
    return _answer(stored, failed)


def _chunks(request: Request) -> Iterator[bytes]:
    """The body, for a thread to read."""
    stream = request.stream()

    async def next_chunk() -> bytes:
        with anyio.fail_after(_SILENT_S):
            return await anext(stream, b"")

    try:
        while chunk := anyio.from_thread.run(next_chunk):
            yield chunk
    except (ClientDisconnect, TimeoutError):
        raise BrokenBody("The upload stopped before its end.") from None


def _answer(stored: list[Dataset], failed: list[Dataset]) -> DicomJson:
    """The Store Instances Response Module (PS3.18 I.1)."""
    if not stored and not failed:
        raise BrokenBody("The body holds no object.")
    answer = Dataset()
    if stored:
        answer.ReferencedSOPSequence = stored
    if failed:
        answer.FailedSOPSequence = failed
    return DicomJson(answer.to_json_dict(), 409 if not stored else 202 if failed else 200)


def _reference(arrival: Arrival) -> Dataset:
    item = Dataset()
    item.ReferencedSOPClassUID = arrival.sop_class_uid
    item.ReferencedSOPInstanceUID = arrival.sop_instance_uid
    return item


def _failure(item: Dataset, refusal: Refused) -> Dataset:
    item.FailureReason = int(refusal.status)
    item.ErrorComment = str(refusal)[:64]
    return item

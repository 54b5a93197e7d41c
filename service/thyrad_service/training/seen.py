"""Who was in a model's training set, so that an evaluation can leave them out.

The record stays in the data folder. It is no part of the model file, which may leave the site: a digest
of a short patient id can be guessed.
"""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from thyrad.errors import InputError
from thyrad.models import ModelFile
from thyrad_service.training.gather import PATIENT_ID, Gathered, Provenance


class _Record(BaseModel):
    format: Literal[1] = 1
    digests: list[str]


def remember(folder: Path, model: ModelFile, trained_on: Iterable[Provenance]) -> None:
    digests = {digest for nodule in trained_on for digest in _digests(model, nodule).values()}
    path = _path(folder, model)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(_Record(digests=sorted(digests)).model_dump_json(), encoding="ascii")


def leave_out_seen(folder: Path, model: ModelFile, gathered: Gathered, *, by_patient_id: bool) -> bool:
    """False if there is no telling: the model was trained elsewhere, or on rows that named nobody."""
    path = _path(folder, model)
    try:
        known = set(_Record.model_validate_json(path.read_bytes()).digests)
    except FileNotFoundError:
        return False
    except ValidationError:
        raise InputError(f"{path} is damaged; remove it to evaluate without that record") from None
    comparable = bool(known) and all(provenance.identities for provenance in gathered.members.values())
    shared = {
        member: kind
        for member, provenance in gathered.members.items()
        for kind, digest in _digests(model, provenance).items()
        if digest in known and (by_patient_id or kind != PATIENT_ID)
    }
    patients = {member.patient: kind for member, kind in shared.items()}
    for member in [member for member in gathered.members if member.patient in patients]:
        detail = f"known by the {patients[member.patient]}"
        gathered.leave_out(member, "The patient was in the model's training set.", detail)
    return comparable


def _path(folder: Path, model: ModelFile) -> Path:
    return folder / model.plugin / "trained-on" / f"{model.id}.json"


def _digests(model: ModelFile, nodule: Provenance) -> dict[str, str]:
    return {
        kind: hashlib.sha256(f"{model.id} {kind} {value}".encode()).hexdigest()[:32]
        for kind, value in nodule.identities.items()
    }

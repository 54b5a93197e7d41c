"""Results as a spreadsheet, one row for each nodule."""

import io
from collections.abc import Iterator

from sqlalchemy.orm import Session

from thyrad.errors import LimitError
from thyrad.tables import write_csv
from thyrad_service.store.tables import StudyRow
from thyrad_service.web.study import Json, assessment
from thyrad_service.web.worklist import PagedSearch, Search, rows_of

MAX_STUDIES = 10_000

_FIRST = ("study_uid", "accession", "patient_id", "patient_name", "study_date", "state", "nodule")


def export(db: Session, search: Search, *, inputs: bool) -> bytes:
    studies, more = rows_of(db, PagedSearch.model_construct(**dict(search), limit=MAX_STUDIES))
    if more:
        raise LimitError(f"More than {MAX_STUDIES:,} studies match. Narrow the search, or its dates.")
    records = [record for study in studies for record in _records(db, study, inputs)]
    header = list(dict.fromkeys([*_FIRST, *(name for record in records for name in record)]))
    file = io.StringIO(newline="")
    write_csv(file, [header, *(map(record.get, header) for record in records)])
    return file.getvalue().encode("utf-8-sig")  # Excel needs the mark to read names as UTF-8


def _records(db: Session, study: StudyRow, inputs: bool) -> Iterator[Json]:
    first = study.uid, study.accession, study.patient_id, study.patient_name, study.date, study.state
    about = dict(zip(_FIRST, first, strict=False))
    for nodule in assessment(db, study)["nodules"] or [None]:
        yield about | (_nodule(nodule, inputs) if nodule else {})


def _nodule(nodule: Json, inputs: bool) -> Json:
    action = nodule["action"]
    record = {"nodule": nodule["label"], "nodule_id": nodule["id"]}
    record |= {"action": action["code"], "provisional": "yes" if action["provisional"] else "no"}
    record |= {name: fact["value"] for name, fact in nodule["facts"].items()}
    record |= {f"measured.{name}": value for name, value in nodule["measurements"].items()}
    for plugin, result in nodule["results"].items():
        values = {key: result[key] for key in ("origin", "model", "prevalence", "category") if key in result}
        values |= result.get("probabilities", {})
        values |= {score["key"]: score["value"] for score in result.get("scores", ())}
        if inputs:
            values |= {f"input.{name}": value for name, value in result.get("inputs", {}).items()}
        record |= {f"{plugin}.{key}": value for key, value in values.items()}
    return record

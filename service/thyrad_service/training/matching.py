"""Which study each row of a table is about."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from thyrad.facts.scalars import identifier
from thyrad.facts.table import Row, contradictions
from thyrad.imaging import Instance
from thyrad_service.training.ledger import Item, LeftOut

Studies = Mapping[str, Sequence[Instance]]


class _NoMatch(Exception):
    pass


def match(rows: Sequence[Row], studies: Studies) -> tuple[dict[str, list[Row]], list[LeftOut]]:
    """The rows of each study, by its UID. A row in doubt is left out, lest it label the wrong images."""
    index = _Index(studies)
    matched: dict[str, list[Row]] = defaultdict(list)
    left_out = []
    for row in rows:
        try:
            matched[index.study_of(row)].append(row)
        except _NoMatch as doubt:
            left_out.append(LeftOut(item_of(row), str(doubt)))
    left_out += [
        LeftOut(
            Item(study_uid=uid, accession=accession_of(instances)), "No row of the table names the study."
        )
        for uid, instances in studies.items()
        if uid not in matched
    ]
    for uid in list(matched):
        if errors := contradictions(matched[uid]):
            cause = "The study's rows contradict each other."
            left_out += [LeftOut(item_of(row), cause, errors[0]) for row in matched.pop(uid)]
    return dict(matched), left_out


def item_of(row: Row) -> Item:
    return Item(row.number, row.study_uid, row.accession, row.nodule)


def accession_of(instances: Sequence[Instance]) -> str:
    return next((instance.accession for instance in instances if instance.accession), "")


def patient_of(instances: Sequence[Instance]) -> str:
    return next((instance.patient.id for instance in instances if instance.patient.id), "")


class _Index:
    def __init__(self, studies: Studies) -> None:
        self._studies = studies
        self._by_accession: dict[str, list[str]] = defaultdict(list)
        self._by_patient: dict[str, list[str]] = defaultdict(list)
        for uid, instances in studies.items():
            self._by_accession[identifier(accession_of(instances))].append(uid)
            self._by_patient[identifier(patient_of(instances))].append(uid)

    def study_of(self, row: Row) -> str:
        found = self._named_by(row)
        if not found:
            raise _NoMatch("The row's study is not among the images.")
        if len(found) > 1:
            raise _NoMatch("The row fits more than one study; give its study_uid.")
        instances = self._studies[found[0]]
        if len({instance.patient.id for instance in instances} - {""}) > 1 or any(
            instances[0].identity_conflict(other) for other in instances[1:]
        ):
            raise _NoMatch("The study's objects name different patients.")
        if row.patient_id and identifier(patient_of(instances)) not in ("", identifier(row.patient_id)):
            raise _NoMatch("The row names another patient than its study does.")
        return found[0]

    def _named_by(self, row: Row) -> list[str]:
        if row.study_uid:
            return [row.study_uid] if row.study_uid in self._studies else []
        if row.accession:
            return self._by_accession[identifier(row.accession)]
        if not row.patient_id:
            raise _NoMatch("The row has no study_uid, accession or patient_id.")
        return [
            uid
            for uid in self._by_patient[identifier(row.patient_id)]
            if row.study_date in (None, *(instance.study_date for instance in self._studies[uid]))
        ]

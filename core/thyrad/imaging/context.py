"""What headers say of the examination and the patient."""

import datetime as dt
import re

from thyrad.facts import Fact, Source
from thyrad.facts.fields import FIELDS
from thyrad.facts.vocabulary import Sex, Site
from thyrad.imaging import naming
from thyrad.imaging.attributes import ANATOMY, codes
from thyrad.imaging.elements import Elements
from thyrad.imaging.instance import Instance

_OF_THE_EXAM = (
    "StudyDescription",
    "SeriesDescription",
    "BodyPartExamined",
    "ProtocolName",
    "RequestedProcedureDescription",
    "PerformedProcedureStepDescription",
)
_OF_THE_PICTURE = ("ImageComments", "ViewName", "SeriesDescription")
_LATERALITIES = {"L": Site.LEFT, "R": Site.RIGHT}
_SEXES = {"F": Sex.FEMALE, "M": Sex.MALE, "O": Sex.OTHER}
_PER_YEAR = {"Y": 1, "M": 12, "W": 365.25 / 7, "D": 365.25}


def exam_texts(header: Elements) -> list[str]:
    coded = codes(header, *ANATOMY, "ProcedureCodeSequence")
    return [*map(header.text, _OF_THE_EXAM), *naming.meanings(coded)]


def picture_texts(header: Elements) -> list[str]:
    coded = codes(header, *ANATOMY, "ViewCodeSequence")
    return [*map(header.text, _OF_THE_PICTURE), *naming.meanings(coded)]


def picture_sites(header: Elements) -> set[Site]:
    letter = header.text("ImageLaterality") or header.text("Laterality")
    return naming.sites_in(picture_texts(header)) | (
        {_LATERALITIES[letter]} if letter in _LATERALITIES else set()
    )


def patient_facts(image: Instance) -> list[Fact]:
    facts = []
    if sex := _SEXES.get(image.elements.text("PatientSex").upper()):
        facts.append(Fact("sex", sex, Source.HEADER))
    age, (youngest, oldest) = _age(image), FIELDS["age"].within or (0, 0)
    if age is not None and youngest <= age <= oldest:
        facts.append(Fact("age", age, Source.HEADER))
    return facts


def _age(image: Instance) -> float | None:
    """In completed years. De-identification leaves 000Y, or a birth date of 1900 or of the study's day."""
    stated = re.fullmatch(r"0*([1-9]\d{0,2})([YMWD])", image.elements.text("PatientAge").upper())
    if stated:
        return float(int(stated[1]) // _PER_YEAR[stated[2]])
    born, seen = image.birth_date, image.study_date
    if not (born and seen and dt.date(1901, 1, 1) < born < seen):
        return None
    return float(seen.year - born.year - ((seen.month, seen.day) < (born.month, born.day)))

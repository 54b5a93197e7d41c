"""Give each fact to the nodule that it names."""

import datetime as dt
from collections.abc import Iterable, Iterator
from dataclasses import replace

from thyrad.errors import InputError
from thyrad.facts.fields import FIELDS
from thyrad.facts.labs import Lab
from thyrad.facts.record import Fact, Facts, Source
from thyrad.facts.scalars import keyword
from thyrad.facts.vocabulary import FdgUptake, Shape
from thyrad.measurements import Quantity
from thyrad.options import Options
from thyrad.study import Nodule, SkipKind, Skipped, Study
from thyrad.views import Plane, ViewKind

# A nodule closer to round than this is left to the reader: a pixel should not decide three points.
_EVIDENT_RATIO = 1.1


def attach(study: Study, facts: Iterable[Fact], options: Options) -> Study:
    """The study with these facts, and those that its views show. What fits nowhere is listed as skipped."""
    entries = {n.id: [*n.facts.entries.values(), *_measured(n)] for n in study.nodules}
    skipped = dict.fromkeys(study.skipped)
    for fact in facts:
        try:
            _check_current(fact, study.date, options.lab_valid_days)
            for nodule in study.nodules if FIELDS[fact.name].patient else [find_nodule(study, fact.nodule)]:
                entries[nodule.id].append(fact)
        except InputError as error:
            skipped[Skipped(SkipKind.UNUSED_FACT, "Facts", str(error))] = None
    nodules = tuple(replace(n, facts=Facts.of(entries[n.id])) for n in study.nodules)
    return replace(study, nodules=nodules, skipped=tuple(skipped))


def find_nodule(study: Study, name: str | None) -> Nodule:
    """The nodule with this id, label or alias; with no name, the study's only nodule."""
    found = list(study.nodules)
    if name:
        wanted = keyword(name)
        found = (
            [n for n in found if n.id == name]
            or [n for n in found if keyword(n.label) == wanted]
            or [n for n in found if wanted in map(keyword, n.aliases)]
            or [n for n in found if keyword(n.label) == f"nodule_{wanted}"]
        )
    if len(found) == 1:
        return found[0]
    labels = ", ".join(repr(n.label) for n in study.nodules) or "none"
    subject = repr(name) if name else "an entry without a label"
    cause = "could be more than one nodule" if found else "matches no nodule"
    raise InputError(f"{subject} {cause}; the study has {labels}")


def _check_current(fact: Fact, study_date: dt.date | None, valid_days: int) -> None:
    taken = fact.value.taken if isinstance(fact.value, Lab) else None
    if taken and study_date and abs((taken - study_date).days) > valid_days:
        raise InputError(
            f"{FIELDS[fact.name].title} of {taken} is more than {valid_days} days from the study"
        )


def _measured(nodule: Nodule) -> Iterator[Fact]:
    if any(view.tracer == "FDG" for view in nodule.views_of(ViewKind.PET)):
        yield Fact("fdg_uptake", FdgUptake.FOCAL, Source.MEASURED)
    ratios = [
        view.measurements[Quantity.HEIGHT_MM] / view.measurements[Quantity.WIDTH_MM]
        for view in nodule.views_of(ViewKind.BMODE)
        if view.plane is Plane.TRANSVERSE and view.measurements.get(Quantity.WIDTH_MM)
    ]
    if ratios and min(ratios) > _EVIDENT_RATIO:
        yield Fact("shape", Shape.TALLER_THAN_WIDE, Source.MEASURED)
    elif ratios and max(ratios) < 1 / _EVIDENT_RATIO:
        yield Fact("shape", Shape.WIDER_THAN_TALL, Source.MEASURED)

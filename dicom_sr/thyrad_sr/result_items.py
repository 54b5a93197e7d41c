"""Any plugin's result as content items, and back.

The values lie directly in the measurement group, where other readers of TID 1500 look for them, and each
names its algorithm (TID 4019). The first value of a result also carries its origin, reasons and notes.
"""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

from thyrad import codes
from thyrad.assessment import Algorithm
from thyrad.codes import Code, private
from thyrad.results import (
    BENIGN,
    MALIGNANT,
    Category,
    Driver,
    NotScored,
    Opinion,
    Origin,
    Outcome,
    Probabilities,
    Result,
    Score,
    Scored,
)
from thyrad_sr import concepts as c
from thyrad_sr.content import Item, Number, Relation, coded, number, numeric, text
from thyrad_sr.wording import ORIGINS, driver_words, needs_words

_NAME = Code("111001", "DCM", "Algorithm Name")
_VERSION = Code("111003", "DCM", "Algorithm Version")
_MODEL_FILE = Code("111002", "DCM", "Algorithm Parameters")
_TITLE = private("model", "Model")
_ORIGIN = private("origin", "Origin")
_PREVALENCE = private("prevalence", "Prevalence of malignancy assumed")
_FORECAST = private("forecast", "Forecast probability (not a test result)")
_DRIVER = private("driver", "Main reason")
_OUT_OF_RANGE = private("out_of_range", "Outside the training cohort")
_OPINION = private("opinion", "By the model's own cut-off")
_REMARKS = private("remarks", "Remarks of")
_NOT_SCORED = private("not_scored", "Not scored")


def result_items(algorithm: Algorithm, result: Result, rank: int, *, features: bool) -> list[Item]:
    identity = (
        text(Relation.MODIFIER, _NAME, algorithm.name),
        text(Relation.MODIFIER, _VERSION, algorithm.version),
    )
    if isinstance(result, NotScored):
        said = f"{algorithm.title}: {result.reason}"
        aside = {"rank": rank, "title": algorithm.title, "needs": result.needs, "failed": result.failed}
        return [text(Relation.CONTAINS, _NOT_SCORED, said, *identity, **aside)]
    values = list(_values(result)) or [text(Relation.CONTAINS, _REMARKS, algorithm.title)]
    first, *others = (dataclasses.replace(item, children=item.children + identity) for item in values)
    about = (*_description(algorithm, result), *(_inputs(result) if features else ()))
    aside = {**first.aside, "rank": rank}
    return [dataclasses.replace(first, children=first.children + about, aside=aside), *others]


def is_result(item: Item) -> bool:
    return bool(item.named(_NAME))


def read_results(group: Item) -> dict[Algorithm, Result]:
    by_name = defaultdict(list)
    for item in filter(is_result, group.children):
        by_name[item.words(_NAME)].append(item)
    results: dict[Algorithm, Result] = {}
    for name, items in sorted(by_name.items(), key=lambda entry: entry[1][0].aside["rank"]):
        first = items[0]
        algorithm = Algorithm(name, first.words(_TITLE) or first.aside["title"], first.words(_VERSION))
        if first.concept == _NOT_SCORED:
            reason = str(first.value).removeprefix(f"{algorithm.title}: ")
            results[algorithm] = NotScored(reason, tuple(first.aside["needs"]), first.aside["failed"])
        else:
            results[algorithm] = _read_scored(items)
    return results


def _percent(share: float) -> Number:
    return number(100 * share, c.PERCENT, digits=3)


def _values(result: Scored) -> Iterator[Item]:
    chances = result.probabilities
    if chances and chances.values.keys() == {BENIGN, MALIGNANT} and not chances.forecast:
        yield numeric(Relation.CONTAINS, codes.PROBABILITY_OF_CANCER, _percent(chances.values[MALIGNANT]))
    elif chances:
        concept = _FORECAST if chances.forecast else codes.PROBABILITY
        for outcome, chance in chances.values.items():
            finding = coded(Relation.MODIFIER, c.FINDING, outcome.code)
            yield numeric(Relation.CONTAINS, concept, _percent(chance), finding, outcome=outcome.key)
    if category := result.category:
        yield coded(Relation.CONTAINS, category.concept, category.value.code, category=category.value.key)
    for score in result.scores:
        yield numeric(Relation.CONTAINS, score.concept, number(score.value, score.unit), score=score.key)


def _description(algorithm: Algorithm, result: Scored) -> Iterator[Item]:
    if result.model:
        yield text(Relation.MODIFIER, _MODEL_FILE, result.model)
    yield text(Relation.PROPERTY, _TITLE, algorithm.title)
    yield coded(
        Relation.MODIFIER, _ORIGIN, private(result.origin, f"{result.origin}: {ORIGINS[result.origin]}")
    )
    if result.probabilities and result.probabilities.prevalence is not None:
        yield numeric(Relation.INFERRED_FROM, _PREVALENCE, _percent(result.probabilities.prevalence))
    if result.out_of_range:
        yield text(Relation.PROPERTY, _OUT_OF_RANGE, result.out_of_range)
    for driver in result.drivers:
        yield text(Relation.PROPERTY, _DRIVER, driver_words(driver), **dataclasses.asdict(driver))
    if opinion := result.opinion:
        aside = {"biopsy": bool(opinion.biopsy), "prevalence": opinion.prevalence}
        yield text(Relation.PROPERTY, _OPINION, opinion.text, **aside)
    for note in result.notes:
        yield text(Relation.PROPERTY, c.COMMENT, note)
    if result.needs:
        yield text(Relation.PROPERTY, c.NEEDS, needs_words(result.needs), names=result.needs)


def _inputs(result: Scored) -> Iterator[Item]:
    for name, value in result.inputs.items():
        if math.isfinite(value):
            yield numeric(Relation.INFERRED_FROM, private(name, name[:64]), number(value, codes.NO_UNITS))


def _read_scored(items: list[Item]) -> Scored:
    first = items[0]
    categories = (
        Category(item.concept, Outcome(item.aside["category"], item.value))
        for item in items
        if item.concept and isinstance(item.value, Code)
    )
    return Scored(
        origin=Origin(first.values(_ORIGIN, Code)[0].value),
        probabilities=_read_probabilities(items),
        category=next(categories, None),
        scores=tuple(
            Score(item.aside["score"], concept, value.exact, value.unit)
            for item, concept, value in _numbers(items)
            if "score" in item.aside
        ),
        drivers=tuple(Driver(**item.aside) for item in first.named(_DRIVER)),
        out_of_range=first.first(_OUT_OF_RANGE, str),
        opinion=next((Opinion(text=str(item.value), **item.aside) for item in first.named(_OPINION)), None),
        notes=first.values(c.COMMENT, str),
        needs=tuple(name for item in first.named(c.NEEDS) for name in item.aside["names"]),
        model=first.first(_MODEL_FILE, str),
        inputs={
            concept.value: value.exact
            for _, concept, value in _numbers(first.children)
            if concept != _PREVALENCE
        },
    )


def _read_probabilities(items: list[Item]) -> Probabilities | None:
    chances = {}
    for item, concept, value in _numbers(items):
        if "outcome" in item.aside:
            chances[Outcome(item.aside["outcome"], item.values(c.FINDING, Code)[0])] = value.exact / 100
        elif concept == codes.PROBABILITY_OF_CANCER and "score" not in item.aside:
            chances = {BENIGN: 1 - value.exact / 100, MALIGNANT: value.exact / 100}
    if not chances:
        return None
    prevalence = items[0].first(_PREVALENCE, Number)
    return Probabilities(
        chances, prevalence.exact / 100 if prevalence else None, items[0].concept == _FORECAST
    )


def _numbers(items: Iterable[Item]) -> Iterator[tuple[Item, Code, Number]]:
    return (
        (item, item.concept, item.value) for item in items if item.concept and isinstance(item.value, Number)
    )

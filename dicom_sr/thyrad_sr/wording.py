"""A report in words: for dictation, for the key image, and for the SR's own text."""

import re
from collections.abc import Iterable, Iterator

from thyrad.assessment import Action, Algorithm, AssessedNodule, Assessment
from thyrad.facts import FIELDS
from thyrad.facts.vocabulary import Site
from thyrad.measurements import Quantity
from thyrad.results import BENIGN, MALIGNANT, Driver, NotScored, Origin, Probabilities, Scored
from thyrad.views import ViewKind
from thyrad.wording import percent
from thyrad_sr.content import number

RESEARCH_USE = "For research use only. Not a medical device. No physician has verified this report."

ORIGINS = {
    Origin.PUBLISHED: "complete in a paper",
    Origin.DERIVED: "arithmetic on published figures",
    Origin.PUBLIC_DATA: "trained on a public data set",
    Origin.SITE: "fitted by this site",
    Origin.SYNTHETIC: "fitted on phantoms, not for patients",
}

_SITES = {Site.LEFT: "left lobe", Site.RIGHT: "right lobe", Site.ISTHMUS: "isthmus"}
_MEASUREMENTS = {
    Quantity.MAX_DIAMETER_MM: "{:.1f} mm",
    Quantity.VOLUME_ML: "{:.2f} mL",
    Quantity.SUV_MAX: "SUVmax {:.1f}",
}
_DESCRIPTORS = ("composition", "echogenicity", "shape", "margin", "echogenic_foci")
_NEEDS = (
    {name: field.title for name, field in FIELDS.items()}
    | {kind.value: f"a {kind.title_text} view" for kind in ViewKind}
    | {"model": "a trained model"}
)


def report_text(assessment: Assessment) -> str:
    """Plain text to paste into dictation: a paragraph for each nodule."""
    paragraphs = ["\n".join(_nodule_lines(nodule)) for nodule in assessment.nodules]
    skipped = "\n".join(f"Not used: {item.label}: {item.reason}" for item in assessment.skipped)
    return "\n\n".join(filter(None, [*(paragraphs or ["No nodule was scored."]), skipped, RESEARCH_USE]))


def heading(nodule: AssessedNodule) -> str:
    """Such as "Nodule 1: left lobe, upper pole, 16.2 mm"."""
    facts, known = nodule.facts, nodule.measurements
    parts = [_SITES[facts.site] if facts.site else "side not given", facts.pole and f"{facts.pole} pole"]
    parts += [form.format(known[quantity]) for quantity, form in _MEASUREMENTS.items() if quantity in known]
    return f"{nodule.label}: {', '.join(filter(None, parts))}"


def headline(action: Action) -> str:
    return action.code.headline + (" (provisional)" if action.provisional else "")


def result_lines(nodule: AssessedNodule) -> Iterator[str]:
    """A line for each model that scored, or that should have and failed."""
    for algorithm, result in nodule.results.items():
        if not isinstance(result, NotScored):
            yield _scored_line(algorithm, result)
        elif result.failed:
            yield f"{algorithm.title}: not scored. {result.reason}"


def driver_words(driver: Driver) -> str:
    direction = "towards" if driver.effect > 0 else "away from"
    return f"{driver.text}, {direction} {driver.towards.replace('_', ' ')}"


def needs_words(names: Iterable[str]) -> str:
    return ", ".join(_NEEDS.get(name, name) for name in names)


def _nodule_lines(nodule: AssessedNodule) -> Iterator[str]:
    yield f"{heading(nodule)}."
    if described := [
        _descriptor(name, value) for name in _DESCRIPTORS if (value := getattr(nodule.facts, name))
    ]:
        yield " ".join(described)
    yield from result_lines(nodule)
    yield f"Recommendation: {headline(nodule.action)}. {nodule.action.text}"
    yield from (f"Second opinion. {opinion}" for opinion in nodule.action.second_opinions)


def _descriptor(name: str, value: str | frozenset[str]) -> str:
    words = ", ".join(sorted(value)) if isinstance(value, frozenset) else value
    return f"{FIELDS[name].title}: {words.replace('_', ' ')}."


def _scored_line(algorithm: Algorithm, result: Scored) -> str:
    # A category always goes with its concept: "papillary carcinoma" alone would read as a diagnosis.
    category = result.category
    parts = [f"{category.concept.meaning}: {category.value.code.meaning}"] if category else []
    parts += [_chances(result.probabilities)] if result.probabilities else []
    for score in result.scores:
        unit = re.sub(r"\{.*?\}|^1$", "", score.unit.value)  # UCUM's annotations, and its "no unit"
        parts.append(f"{score.concept.meaning}: {number(score.value, score.unit, 3).printed} {unit}".strip())
    sentences = [f"{'; '.join(parts)}." if parts else None, result.out_of_range, *result.notes]
    return " ".join([f"{algorithm.title} ({result.origin}).", *filter(None, sentences)])


def _chances(chances: Probabilities) -> str:
    if chances.values.keys() == {BENIGN, MALIGNANT}:
        words = f"{percent(chances.values[MALIGNANT])} probability of malignancy"
    else:
        ranked = sorted(chances.values.items(), key=lambda item: -item[1])
        words = "; ".join(f"{outcome.code.meaning} {percent(chance)}" for outcome, chance in ranked)
    if chances.prevalence is not None:
        words += f", at {percent(chances.prevalence)} prevalence"
    return f"A forecast, not a test result: {words}" if chances.forecast else words

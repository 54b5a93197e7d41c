"""From a trained model's numbers to a result that a radiologist can weigh."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from thyrad.models import words
from thyrad.models.file import Inputs
from thyrad.models.inputs import active_model, features_used, known_facts, largest_view
from thyrad.plugin import CannotScore, Case
from thyrad.results import BENIGN, MALIGNANT, Driver, Opinion, Outcome, Probabilities, Scored
from thyrad.views import Form, ViewKind
from thyrad.wording import listed, percent

_MOST_NAMED = 3


def probability_result(
    case: Case, inputs: Inputs, outcomes: Sequence[Outcome] = (BENIGN, MALIGNANT)
) -> Scored:
    """The active model's probabilities, with its reasons and, if it has a cut-off, its opinion."""
    model = active_model(case)
    chances = model.probabilities(inputs)
    if len(outcomes) == 2:
        result = explained(case, inputs, towards=model.outcomes[1])
    else:
        likeliest = max(chances, key=chances.__getitem__)
        # In a softmax, lowering a rival's logit helps an outcome as surely as raising its own.
        factors = {key: 1 if key == likeliest else -1 / (len(chances) - 1) for key in chances}
        result = explained(case, inputs, factors, towards=likeliest)
    opinion = None
    if model.cutoff is not None and MALIGNANT.key in chances:
        opinion = opinion_at("A probability", chances[MALIGNANT.key], model.cutoff, model.prevalence, percent)
    probabilities = Probabilities({outcome: chances[outcome.key] for outcome in outcomes}, model.prevalence)
    return dataclasses.replace(result, probabilities=probabilities, opinion=opinion)


def explained(
    case: Case, inputs: Inputs, stages: Mapping[str, float] | None = None, towards: str = MALIGNANT.key
) -> Scored:
    """A result that so far holds only the model's origin, its drivers and any caution.

    The drivers are what moved the last stage, or else the sum of `stages`, each times its factor.
    """
    model = active_model(case)
    finding = partial(words.finding, facts=known_facts(case), inputs=inputs)
    moved: defaultdict[str, float] = defaultdict(float)
    for stage, factor in (stages or {list(model.stages)[-1]: 1}).items():
        for text, effect in model.explain(inputs, stage, finding).items():
            moved[text] += factor * effect
    effects = sorted((item for item in moved.items() if item[1]), key=lambda item: -abs(item[1]))
    unusual = list(dict.fromkeys(map(finding, model.outliers(inputs))))[:_MOST_NAMED]
    kinds = [kind for kind in ViewKind if features_used(inputs, kind)]
    boxed = [kind.title_text for kind in kinds if largest_view(case, kind).form is Form.BOX]
    notes = list(model.cautions)
    if boxed:
        notes.append(f"Drawn as a box on {listed(boxed)}, where the method uses an outline.")
    return Scored(
        origin=model.origin,
        model=model.id,
        inputs=inputs,
        drivers=tuple(Driver(text, effect, towards) for text, effect in effects[:_MOST_NAMED]),
        out_of_range=f"Far outside the training cohort. {'; '.join(unusual)}." if unusual else None,
        notes=tuple(notes),
    )


def opinion_at(
    quantity: str, value: float, cutoff: float, prevalence: float | None, printed: Callable[[float], str]
) -> Opinion:
    biopsy = bool(value >= cutoff)
    side = "reaches" if biopsy else "is just under" if printed(value) == printed(cutoff) else "is under"
    advice = "favours" if biopsy else "would spare"
    text = f"{quantity} of {printed(value)} {side} the cut-off of {printed(cutoff)}, which {advice} a biopsy."
    return Opinion(biopsy, text, prevalence)


def with_rule(trained: Callable[[], Scored], rule: Callable[[], Scored]) -> Scored:
    """A trained model's result beside the scores of a published rule, or whichever of the two can be had."""
    first, second = _attempt(trained), _attempt(rule)
    if isinstance(first, Scored):
        if isinstance(second, CannotScore):
            return first
        return dataclasses.replace(
            first, scores=first.scores + second.scores, notes=first.notes + second.notes
        )
    if isinstance(second, Scored):
        note = f"The full method did not run. {first}"
        return dataclasses.replace(second, notes=(*second.notes, note), needs=tuple(map(str, first.needs)))
    raise CannotScore(f"{first} {second}", *dict.fromkeys(first.needs + second.needs))


def _attempt(part: Callable[[], Scored]) -> Scored | CannotScore:
    try:
        return part()
    except CannotScore as cause:
        return cause

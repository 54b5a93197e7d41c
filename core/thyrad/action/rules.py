"""Rules 4 to 8, which amend the guideline's advice, and the order in which all apply."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from thyrad.action.evidence import Evidence
from thyrad.action.guideline import by_guideline, in_one_plane
from thyrad.assessment import Action, ActionCode
from thyrad.facts import Lab
from thyrad.facts.vocabulary import Cytology, Margin, Scintigraphy, Site
from thyrad.options import Options
from thyrad.roles import CytologyForecast
from thyrad.study import EarlierFocus, Nodule
from thyrad.wording import listed, percent

FDG_FNA_FROM_MM = 10  # ATA 2015, doi 10.1089/thy.2015.0020
MOST_BIOPSIES, MOST_HIGHLIGHTED = 2, 4  # ACR TI-RADS
ADULT_FROM_YEARS = 18

_BIOPSY = (ActionCode.FNA, ActionCode.FNA_MOLECULAR)
_NO_BIOPSY = (ActionCode.FOLLOW_UP, ActionCode.NO_ACTION)
_INDETERMINATE = {Cytology.NONDIAGNOSTIC, Cytology.ATYPIA, Cytology.FOLLICULAR_NEOPLASM}
_COULD_CHANGE_ANY_ACTION = ("age", "tsh", "suspicious_nodes", "fdg_uptake", "earlier_cytology")


def decide(study: Sequence[Evidence], earlier_foci: Sequence[EarlierFocus], options: Options) -> list[Action]:
    """The action for each nodule of a study, in the order given."""
    foci = [f.site for f in earlier_foci] + [e.facts.site for e in study if e.pet_only and e.focal_uptake]
    alone = [_by_uptake(e, by_guideline(e), foci) for e in study]
    actions = []
    for evidence, unlimited, action in zip(study, alone, _limit_biopsies(study, alone), strict=True):
        action = _by_tsh(evidence, action, options)
        action = _by_cytology_forecast(evidence, action)
        action = _for_review(evidence, action, under_fna_size=_under_fna_size(evidence, unlimited))
        not_supplied = evidence.facts.missing(_COULD_CHANGE_ANY_ACTION)
        actions.append(replace(action, not_supplied=not_supplied, second_opinions=_dissent(evidence, action)))
    return actions


def highlighted(study: Sequence[Evidence], actions: Sequence[Action]) -> list[bool]:
    """Whether each nodule is among those that a report should describe. One to be sampled always is."""
    ranks = [(a.code in _BIOPSY, _priority(e, a)) for e, a in zip(study, actions, strict=True)]
    first = sorted(range(len(ranks)), key=ranks.__getitem__, reverse=True)[:MOST_HIGHLIGHTED]
    return [i in first for i in range(len(ranks))]


def _priority(evidence: Evidence, action: Action) -> tuple[bool, bool, int, float]:
    """Sorts highest the nodule that most deserves attention: by uptake, points (provisional last), size."""
    stand_in = action.provisional and action.code in _BIOPSY
    points = evidence.guideline.points if evidence.guideline and not stand_in else 0
    return evidence.focal_uptake, not stand_in, points, evidence.size.mm if evidence.size else 0


def _by_uptake(evidence: Evidence, action: Action, foci: Sequence[Site | None]) -> Action:
    """Rule 4."""
    size = evidence.size
    if evidence.pet_only:
        return Action(ActionCode.ULTRASOUND, "fdg", "Uptake on PET: confirm a nodule by ultrasound.")
    if not evidence.focal_uptake:
        return _unless_uptake_is_in_doubt(evidence, action, foci)
    if size is None:
        text = "Focal FDG uptake in a nodule of unknown size. Give the largest diameter."
        return Action(ActionCode.INCOMPLETE, "fdg", text, needs=("size_mm",))
    text = f"Focal FDG uptake, {size}: FNA is advised from {FDG_FNA_FROM_MM} mm, whatever the level."
    if size.mm >= FDG_FNA_FROM_MM:
        return Action(ActionCode.FNA, "fdg", text)
    return in_one_plane(Action(ActionCode.FOLLOW_UP, "fdg", text, rescan_years=action.rescan_years), size)


def _unless_uptake_is_in_doubt(evidence: Evidence, action: Action, foci: Sequence[Site | None]) -> Action:
    if evidence.facts.fdg_uptake is not None or action.code not in _NO_BIOPSY:
        return action
    if evidence.unknown_tracer:
        text = "Its PET does not name the tracer: say whether this is focal FDG uptake."
    elif any(_same_side(evidence.facts.site, site) for site in foci):
        text = "A recent PET focus could be this nodule: link it or dismiss it."
    else:
        return action
    return replace(_overruled(action, ActionCode.INCOMPLETE, "fdg", text), needs=("fdg_uptake",))


def _limit_biopsies(study: Sequence[Evidence], actions: Sequence[Action]) -> list[Action]:
    """Rule 5."""
    due = [i for i, action in enumerate(actions) if action.code is ActionCode.FNA]
    due.sort(key=lambda i: _priority(study[i], actions[i]), reverse=True)
    waits = any(_could_be_one(study[i].nodule, study[j].nodule) for i, j in combinations(due, 2))
    limited = list(actions)
    for i in due[MOST_BIOPSIES:]:
        if waits:
            note = "At most two nodules are sampled, but some of these views could be one nodule: join them."
            limited[i] = replace(actions[i], text=f"{actions[i].text} {note}")
            continue
        first = listed(study[j].nodule.label for j in due[:MOST_BIOPSIES])
        text = f"At most two nodules are sampled, and {first} rank higher."
        guideline = study[i].guideline
        limited[i] = replace(
            _overruled(actions[i], ActionCode.FOLLOW_UP, "biopsy_limit", text),
            provisional=any(actions[j].provisional for j in (i, *due[:MOST_BIOPSIES])),
            rescan_years=guideline.level.rescan_years if guideline and guideline.level else (),
        )
    return limited


def _by_tsh(evidence: Evidence, action: Action, options: Options) -> Action:
    """Rule 6."""
    facts = evidence.facts
    if action.code is not ActionCode.FNA:
        return action
    if facts.scintigraphy is Scintigraphy.HOT:
        return _overruled(action, ActionCode.READER_REVIEW, "tsh", "The nodule is hot on scintigraphy.")
    if facts.tsh is None or facts.levothyroxine or facts.scintigraphy is Scintigraphy.NOT_HOT:
        return action
    limit = options.tsh_low_miu_l if facts.tsh.low is None else facts.tsh.low
    if not _below(facts.tsh, limit):
        return action
    text = f"TSH is {facts.tsh.bound}{facts.tsh.value:g} mIU/L, below {limit:g}: scan before any FNA."
    return _overruled(action, ActionCode.RADIONUCLIDE_SCAN, "tsh", text)


def _by_cytology_forecast(evidence: Evidence, action: Action) -> Action:
    """Rule 7."""
    predicted = evidence.cytology.predicted if evidence.cytology else None
    if action.code is not ActionCode.FNA or action.provisional or not predicted or predicted - _INDETERMINATE:
        return action
    text = f"{action.text} Bethesda {listed(sorted(predicted), 'or')} is forecast: add molecular testing."
    return replace(
        action, code=ActionCode.FNA_MOLECULAR, basis=evidence.providers[CytologyForecast], text=text
    )


def _for_review(evidence: Evidence, action: Action, *, under_fna_size: bool) -> Action:
    """Rule 8."""
    facts, causes = evidence.facts, []
    if facts.age is not None and facts.age < ADULT_FROM_YEARS:
        causes.append(f"The patient is under {ADULT_FROM_YEARS}, and these rules are for adults.")
    if facts.earlier_cytology not in (None, Cytology.NONE):
        causes.append(f"Earlier cytology was Bethesda {facts.earlier_cytology}.")
    if facts.suspicious_nodes:
        causes.append("There are suspicious nodes: sample them too.")
    if facts.margin is Margin.EXTRATHYROIDAL_EXTENSION and under_fna_size:
        causes.append("There is extrathyroidal extension below the size for FNA.")
    if not causes:
        return action
    return replace(
        _overruled(action, ActionCode.READER_REVIEW, "reader", " ".join(causes)), provisional=False
    )


def _under_fna_size(evidence: Evidence, action: Action) -> bool:
    """Missing descriptors may leave an action incomplete at any size, so there the highest level decides."""
    if evidence.size is None or evidence.guideline is None or action.code is ActionCode.FNA:
        return False
    from_mm = evidence.guideline.possible[-1].fna_from_mm
    return action.code is not ActionCode.INCOMPLETE or from_mm is None or evidence.size.mm < from_mm


def _dissent(evidence: Evidence, action: Action) -> tuple[str, ...]:
    """The models whose own cut-off advises the opposite. None of them changes the action."""
    if action.code not in _BIOPSY + _NO_BIOPSY:
        return ()
    return tuple(
        f"{title}: {opinion.text}"
        + ("" if opinion.prevalence is None else f" Its cohort was {percent(opinion.prevalence)} malignant.")
        for title, opinion in evidence.opinions.items()
        if opinion.biopsy != (action.code in _BIOPSY)
    )


def _overruled(action: Action, code: ActionCode, basis: str, why: str) -> Action:
    """Another action, which keeps in its text what the rules before it said."""
    text = f"{why} Otherwise: {action.code.headline}. {action.text}"
    provisional = action.provisional and code is not ActionCode.INCOMPLETE
    return Action(code, basis, text, provisional=provisional, needs=action.needs)


def _below(lab: Lab, limit: float) -> bool:
    return {"": lab.value < limit, "<": lab.value <= limit, ">": False}[lab.bound]


def _same_side(one: Site | None, other: Site | None) -> bool:
    return one is None or other is None or one is other


def _could_be_one(one: Nodule, other: Nodule) -> bool:
    side_by_side = any(
        (a.image, a.frame, a.pane) == (b.image, b.frame, b.pane) for a in one.views for b in other.views
    )
    return (
        not (one.named and other.named) and not side_by_side and _same_side(one.facts.site, other.facts.site)
    )

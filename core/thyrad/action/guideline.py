"""Rules 1 to 3: the guideline's advice from size and level, with a model standing in for the level."""

from dataclasses import replace

from thyrad.action.evidence import Evidence
from thyrad.assessment import Action, ActionCode
from thyrad.options import REFERENCE_PREVALENCE
from thyrad.roles import Guideline, Level, Malignancy
from thyrad.size import Size
from thyrad.wording import fact_names, listed, percent


def by_guideline(evidence: Evidence) -> Action:
    guideline, size = evidence.guideline, evidence.size
    if guideline is None:
        return Action(
            ActionCode.INCOMPLETE, "guideline", "No guideline could be applied; its result says why."
        )
    basis = evidence.providers[Guideline]
    levels = guideline.possible
    if len({_advice(level, size) for level in levels}) == 1:
        action = _at_level(levels, size, basis)
        if action.code is ActionCode.INCOMPLETE:
            return _asking_for(guideline.missing, action) if len(levels) > 1 else action
        return action
    if evidence.malignancy is None:
        return _undecided(guideline, size, basis, "No model can stand in for them.")

    probability = evidence.malignancy.probability(REFERENCE_PREVALENCE)
    estimate = (
        f"The model gives {percent(probability)} malignancy at {percent(REFERENCE_PREVALENCE)} prevalence"
    )
    level = _stand_in(guideline, probability)
    if level is None or _advice(level, size) not in (ActionCode.FNA, ActionCode.FOLLOW_UP):
        return _undecided(guideline, size, basis, f"{estimate}, which cannot close the case.")
    action = _at_level((level,), size, evidence.providers[Malignancy])
    text = f"{estimate}, taken as {level.name}. {action.text}"
    return _asking_for(guideline.missing, replace(action, text=text, provisional=True))


def _advice(level: Level, size: Size | None) -> ActionCode:
    if level.fna_from_mm is None or level.follow_from_mm is None:
        return ActionCode.NO_ACTION
    if size is None:
        return ActionCode.INCOMPLETE
    if size.mm >= level.fna_from_mm:
        return ActionCode.FNA
    if size.mm >= level.follow_from_mm:
        return ActionCode.FOLLOW_UP
    return ActionCode.INCOMPLETE if size.lower_bound else ActionCode.NO_ACTION


def _at_level(levels: tuple[Level, ...], size: Size | None, basis: str) -> Action:
    """The advice on which all of these levels agree."""
    lowest, highest = levels[0], levels[-1]
    code, names = _advice(highest, size), _names(levels)
    if highest.follow_from_mm is None:
        return Action(code, basis, f"{names} needs no FNA or follow-up at any size.")
    if size is None:
        return Action(code, basis, f"{names} of unknown size. Give the largest diameter.", needs=("size_mm",))
    if code is ActionCode.FNA:
        return Action(code, basis, f"{names}, {size}: FNA is advised from {lowest.fna_from_mm:g} mm.")

    years: tuple[int, ...] = ()
    if code is ActionCode.FOLLOW_UP:
        years = highest.rescan_years
        text = f"{names}, {size}: under the {highest.fna_from_mm:g} mm for FNA."
        text += f" Rescan at {listed(map(str, years))} years."
    else:
        text = f"{names}, {size}: under the {highest.follow_from_mm:g} mm for follow-up."
    return in_one_plane(Action(code, basis, text, rescan_years=years), size)


def in_one_plane(action: Action, size: Size) -> Action:
    """Qualify an action that a larger size would change."""
    if not size.lower_bound:
        return action
    text = f"{action.text} Another plane could show it larger: give the largest diameter."
    return replace(action, text=text, provisional=action.code is ActionCode.FOLLOW_UP, needs=("size_mm",))


def _stand_in(guideline: Guideline, probability: float) -> Level | None:
    """The level that a probability stands for, kept within what the known descriptors allow."""
    reached = [
        lv for lv in guideline.scale if lv.stands_in_over is not None and probability > lv.stands_in_over
    ]
    if not reached:
        return None
    return next((lv for lv in guideline.possible if lv.risk >= reached[-1].risk), guideline.possible[-1])


def _undecided(guideline: Guideline, size: Size | None, basis: str, why: str) -> Action:
    text = f"The descriptors allow {_names(guideline.possible)}, {size or 'size unknown'}. {why}"
    if _advice(guideline.possible[0], size) is ActionCode.FOLLOW_UP:
        text += " At least follow-up is due."
    sized = size is not None and not size.lower_bound
    return _asking_for(
        guideline.missing + (() if sized else ("size_mm",)), Action(ActionCode.INCOMPLETE, basis, text)
    )


def _asking_for(missing: tuple[str, ...], action: Action) -> Action:
    return replace(
        action, text=f"{action.text} Missing: {fact_names(missing)}.", needs=missing + action.needs
    )


def _names(levels: tuple[Level, ...]) -> str:
    names = [level.name for level in levels]
    return f"{names[0]} to {names[-1]}" if len(names) > 2 else listed(names, "or")

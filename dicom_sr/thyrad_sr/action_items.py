"""A nodule's action as a content item, and back."""

from thyrad.assessment import Action, ActionCode
from thyrad.codes import Code, private
from thyrad_sr import concepts as c
from thyrad_sr.content import Item, Number, Relation, coded, number, numeric, text
from thyrad_sr.wording import needs_words

_FOLLOW_UP = Code("111053", "DCM", "Recommended Follow-up")
_INTERVAL = Code("111055", "DCM", "Recommended Follow-up Interval")
_PROVISIONAL = private("provisional", "Provisional")
_REASON = private("reason", "Reason")
_BASIS = private("basis", "Decided by")
_NOT_SUPPLIED = private("not_supplied", "Not supplied")
_SECOND_OPINION = private("second_opinion", "Second opinion")

_ACTIONS = {code: private(code, code.headline) for code in ActionCode} | {
    ActionCode.FNA: Code("442865000", "SCT", "Ultrasound-guided thyroid FNA")
}


def action_item(action: Action) -> Item:
    lists = {c.NEEDS: action.needs, _NOT_SUPPLIED: action.not_supplied}
    return coded(
        Relation.CONTAINS,
        _FOLLOW_UP,
        _ACTIONS[action.code],
        *([coded(Relation.MODIFIER, _PROVISIONAL, c.YES)] if action.provisional else []),
        text(Relation.PROPERTY, _REASON, action.text),
        text(Relation.PROPERTY, _BASIS, action.basis),
        *(numeric(Relation.PROPERTY, _INTERVAL, number(years, c.YEARS)) for years in action.rescan_years),
        *(text(Relation.PROPERTY, _SECOND_OPINION, opinion) for opinion in action.second_opinions),
        *(
            text(Relation.PROPERTY, kind, needs_words(names), names=names)
            for kind, names in lists.items()
            if names
        ),
    )


def read_action(group: Item) -> Action:
    item = next(item for item in group.named(_FOLLOW_UP) if item.named(_BASIS))
    needs, not_supplied = (
        tuple(name for listed in item.named(kind) for name in listed.aside["names"])
        for kind in (c.NEEDS, _NOT_SUPPLIED)
    )
    return Action(
        code=next(code for code, concept in _ACTIONS.items() if concept == item.value),
        basis=item.words(_BASIS),
        text=item.words(_REASON),
        provisional=item.first(_PROVISIONAL, Code) == c.YES,
        rescan_years=tuple(round(interval.exact) for interval in item.values(_INTERVAL, Number)),
        needs=needs,
        not_supplied=not_supplied,
        second_opinions=item.values(_SECOND_OPINION, str),
    )

"""An assessment as the JSON that `thyrad score --json` prints and the HTTP API serves."""

from typing import Any

from thyrad.assessment import Action, Algorithm, AssessedNodule, Assessment
from thyrad.facts import Fact
from thyrad.facts.text import spell
from thyrad.results import NotScored, Result, Scored
from thyrad.study import EarlierFocus, Skipped
from thyrad.views import ViewSummary

Json = dict[str, Any]


def study_json(assessment: Assessment) -> Json:
    return {
        "study_uid": assessment.study_uid or None,
        **_known(accession=assessment.accession, date=assessment.date and assessment.date.isoformat()),
        "nodules": [_nodule(nodule) for nodule in assessment.nodules],
        "skipped": [_skipped(skipped) for skipped in assessment.skipped],
        "earlier_foci": [_focus(focus) for focus in assessment.earlier_foci],
    }


def _nodule(nodule: AssessedNodule) -> Json:
    return {
        "id": nodule.id,
        "label": nodule.label,
        "site": nodule.facts.site,
        "highlighted": nodule.highlighted,
        "views": [_view(view) for view in nodule.views],
        "measurements": dict(nodule.measurements),
        "facts": {name: _fact(fact) for name, fact in nodule.facts.entries.items()},
        "results": {
            algorithm.name: _result(algorithm, result) for algorithm, result in nodule.results.items()
        },
        "action": _action(nodule.action),
    }


def _view(view: ViewSummary) -> Json:
    return _known(
        kind=view.kind,
        key=view.key,
        series_uid=view.image.series_uid,
        sop_instance_uid=view.image.sop_instance_uid,
        frame=view.frame,
        segmentation_uid=view.segmentation and view.segmentation.sop_instance_uid,
        segment_number=view.segment_number,
        plane=view.plane,
        form=view.form,
        measurements=dict(view.measurements),
        notes=list(view.notes),
        outline=[[round(x, 2), round(y, 2)] for x, y in view.outline],
    )


def _fact(fact: Fact) -> Json:
    time = fact.time and fact.time.isoformat()
    return _known(value=spell(fact.name, fact.value), source=fact.source.name.lower(), time=time)


def _result(algorithm: Algorithm, result: Result) -> Json:
    about = _known(title=algorithm.title, version=algorithm.version, roles=[r.role for r in result.provides])
    if isinstance(result, NotScored):
        details = _known(needs=list(result.needs), failed=result.failed or None)
        return {"status": "not_scored", **about, "reason": result.reason, **details}
    fixed = {"status": "scored", **about, **_scored(result)}
    return fixed | {score.key: score.value for score in result.scores if score.key not in fixed}


def _scored(result: Scored) -> Json:
    chances, category, opinion = result.probabilities, result.category, result.opinion
    outcomes = [*(chances.values if chances else ()), *([category.value] if category else ())]
    return _known(
        origin=result.origin,
        model=result.model,
        probabilities=chances and {outcome.key: p for outcome, p in chances.values.items()},
        prevalence=chances and chances.prevalence,
        forecast=(chances and chances.forecast) or None,
        category=category and category.value.key,
        category_title=category and category.concept.meaning,
        labels={outcome.key: outcome.code.meaning for outcome in outcomes},
        scores=[
            {"key": s.key, "title": s.concept.meaning, "value": s.value, "unit": s.unit.value}
            for s in result.scores
        ],
        drivers=[{"text": d.text, "effect": d.effect, "towards": d.towards} for d in result.drivers],
        out_of_range=result.out_of_range,
        opinion=opinion
        and {"biopsy": opinion.biopsy, "text": opinion.text, "prevalence": opinion.prevalence},
        notes=list(result.notes),
        needs=list(result.needs),
        inputs=dict(result.inputs),
    )


def _action(action: Action) -> Json:
    return {
        "code": action.code,
        "headline": action.code.headline,
        "provisional": action.provisional,
        "basis": action.basis,
        "text": action.text,
        **_known(
            rescan_years=list(action.rescan_years),
            needs=list(action.needs),
            not_supplied=list(action.not_supplied),
            second_opinions=list(action.second_opinions),
        ),
    }


def _skipped(skipped: Skipped) -> Json:
    return _known(
        kind=skipped.kind,
        label=skipped.label,
        reason=skipped.reason,
        sop_instance_uid=skipped.sop_instance_uid,
    )


def _focus(focus: EarlierFocus) -> Json:
    return _known(nodule_id=focus.nodule_id, study_uid=focus.study_uid, date=str(focus.date), site=focus.site)


def _known(**items: object) -> Json:
    """What is unknown or empty is left out."""
    return {key: value for key, value in items.items() if value not in (None, "", [], {})}

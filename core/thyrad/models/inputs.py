"""Gathering a trained model's inputs from a nodule, and saying what it lacks.

A radiomic input is named for its view and feature, as in "bmode:original_glcm_Contrast". The module
`terms` has the names of those that come from facts.
"""

import dataclasses
import math
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thyrad.errors import InputError
from thyrad.facts import Facts
from thyrad.features import extract_arrays, feature_names
from thyrad.models.file import ModelError, ModelFile
from thyrad.models.terms import fact_inputs, fact_of, term, unknown_facts
from thyrad.plugin import CannotScore, Case
from thyrad.size import size_of
from thyrad.views import Form, View, ViewKind
from thyrad.wording import fact_names, listed

Params = Mapping[str, Any]

# Enough for a Laplacian of Gaussian of 1 mm. Several filters depend on the brightest pixel that they are
# shown, so the rest of the frame, with its burned-in text, is cut away.
_MARGIN_MM = 8.0


def known_facts(case: Case) -> Facts:
    """The nodule's facts, with the measured size where no reader gave one."""
    size = size_of(case.nodule)
    return dataclasses.replace(case.facts, size_mm=size.mm) if size else case.facts


def from_facts(case: Case, names: Iterable[str]) -> dict[str, float]:
    """The active model's inputs that come from facts, or in training those named. Unknown ones are absent."""
    return fact_inputs(known_facts(case), case.model.inputs if case.model else names)


def from_view(case: Case, kind: ViewKind, params: Params) -> dict[str, float]:
    """The radiomic features that the active model uses on this kind of view, or in training all of them."""
    if case.model and not features_used(case.model.inputs, kind):
        return {}
    view = largest_view(case, kind, calibrated=True)
    if view.spacing_mm is None:
        raise CannotScore(f"Needs a {kind.title_text} view with a known pixel spacing.", kind)
    pixels, mask = window(view, [math.ceil(_MARGIN_MM / spacing) for spacing in view.spacing_mm])
    return radiomics(case, dataclasses.replace(view, pixels=pixels, mask=mask), params)


def radiomics(case: Case, view: View, params: Params) -> dict[str, float]:
    """Like `from_view`, on pixels and a region that the plugin has prepared."""
    only = features_used(case.model.inputs, view.kind) if case.model else None
    params = case.model.features.get(view.kind, params) if case.model else params
    try:
        values = extract_arrays(
            view.pixels, view.mask, view.spacing_mm, params, engine=case.options.engine, only=only
        )
    except InputError as cause:
        raise CannotScore(f"No features on the {view.kind.title_text} view: {cause}") from cause
    return {f"{view.kind}:{name}": value for name, value in values.items() if math.isfinite(value)}


def feature_inputs(views: Mapping[ViewKind, Params]) -> list[str]:
    """The name of every input that these settings give."""
    dimensions = {kind: 3 if kind is ViewKind.PET else 2 for kind in views}
    return [f"{kind}:{name}" for kind in views for name in feature_names(views[kind], dimensions[kind])]


def features_used(names: Iterable[str], kind: ViewKind) -> list[str]:
    return [name.removeprefix(f"{kind}:") for name in names if name.startswith(f"{kind}:")]


def largest_view(case: Case, kind: ViewKind, *, calibrated: bool = False) -> View:
    """The papers outline the largest section. An outline is preferred to a box, however large."""
    views = case.nodule.views_of(kind)
    if not views:
        raise CannotScore(f"Needs a {kind.title_text} view.", kind)

    def merit(view: View) -> tuple[bool, bool, float, int, str]:
        pixels = int(np.count_nonzero(view.mask))
        usable = view.spacing_mm is not None or not calibrated
        return (
            usable,
            view.form is not Form.BOX,
            pixels * math.prod(view.spacing_mm or (0,)),
            pixels,
            view.key,
        )

    return max(views, key=merit)


def window(view: View, margins: Iterable[int]) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The pixels and the mask within so many pixels of the nodule, and within the scan's pane."""
    cuts = []
    for axis, margin in enumerate(margins):
        inside = np.flatnonzero(view.mask.any(axis=1 - axis))
        start, stop, _ = (view.pane[axis] if view.pane else slice(None)).indices(view.mask.shape[axis])
        first, end = int(inside[0]), int(inside[-1]) + 1
        cuts.append(slice(min(max(first - margin, start), first), max(min(end + margin, stop), end)))
    return view.pixels[tuple(cuts)], view.mask[tuple(cuts)]


def active_model(case: Case, views: Iterable[ViewKind] = ()) -> ModelFile:
    """The active model. Without one, says so, and which of the method's `views` are lacking too."""
    if case.model is None:
        absent = [kind for kind in views if not case.nodule.views_of(kind)]
        lacks = ["a model trained on this site's cases", *(f"a {kind.title_text} view" for kind in absent)]
        raise CannotScore(f"Needs {listed(lacks)}.", "model", *absent)
    return case.model


def require(case: Case, names: Collection[str], also: Iterable[str] = ()) -> None:
    """Raise CannotScore, naming at once every view and fact that these inputs lack, and the facts `also`."""
    views = [kind for kind in ViewKind if features_used(names, kind) and not case.nodule.views_of(kind)]
    facts = list(dict.fromkeys((*unknown_facts(known_facts(case), names), *also)))
    lacks = [f"a {kind.title_text} view" for kind in views] + ([fact_names(facts)] if facts else [])
    if lacks:
        unranged = [fact for fact in facts if getattr(case.facts, fact) is not None]
        remark = f" The reference range of {fact_names(unranged)} was not given." if unranged else ""
        raise CannotScore(f"Needs {listed(lacks)}.{remark}", *views, *facts)


def refuse_cyst(case: Case) -> None:
    if case.facts.cystic:
        raise CannotScore("The nodule is cystic, and this method is not for pure cysts.")


def check_inputs(model: ModelFile, views: Mapping[ViewKind, Params], others: Collection[str] = ()) -> None:
    """For `Plugin.check`: refuse an input that is not a fact, a feature of these views or one of `others`."""
    used = {
        kind: model.features.get(kind, views[kind]) for kind in views if features_used(model.inputs, kind)
    }
    try:
        known = {*feature_inputs(used), *others}
    except InputError as cause:
        raise ModelError(f"the model's feature settings cannot be used: {cause}") from None
    for name in model.inputs:
        if fact_of(name):
            term(name)
        elif name not in known:
            raise ModelError(f"{model.plugin} cannot compute the input {name!r}")


def check_outcomes(model: ModelFile, outcomes: Iterable[str]) -> None:
    if model.outcomes != (expected := tuple(outcomes)):
        raise ModelError(
            f'a model of {model.plugin} must have "outcomes": {list(expected)}'.replace("'", '"')
        )

"""Run every plugin on every nodule of a study, and choose the actions."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

from thyrad.action import Evidence, decide, highlighted
from thyrad.assessment import Action, Algorithm, AssessedNodule, Assessment
from thyrad.errors import InputError
from thyrad.measurements import Quantity
from thyrad.models import ModelError, ModelFile
from thyrad.options import Options
from thyrad.plugin import CannotScore, Case, Plugin
from thyrad.registry import running_order
from thyrad.results import NotScored, Origin, Result, Scored
from thyrad.roles import CytologyForecast, Guideline, Malignancy, Role
from thyrad.size import size_of
from thyrad.study import Nodule, Study
from thyrad.wording import fact_names, listed

log = logging.getLogger(__name__)

Results = Mapping[Plugin, Result]
# By the plugin's name, its active model, or why that could not be read.
Models = Mapping[str, ModelFile | ModelError]


def assess(
    study: Study,
    plugins: Sequence[Plugin],
    models: Models | None = None,
    options: Options = Options(),
) -> Assessment:
    """A synthetic model scores only phantoms: for any other study its plugin runs as if it had none."""
    usable = {
        name: model
        for name, model in (models or {}).items()
        if study.phantom or isinstance(model, ModelError) or model.origin is not Origin.SYNTHETIC
    }
    order = running_order(plugins)
    results = [_run_all(order, Case(nodule, options), usable) for nodule in study.nodules]
    evidence = [_evidence(nodule, r, options) for nodule, r in zip(study.nodules, results, strict=True)]
    actions = decide(evidence, study.earlier_foci, options)
    return Assessment(
        study_uid=study.uid,
        accession=study.accession,
        date=study.date,
        nodules=tuple(map(_assessed, study.nodules, results, actions, highlighted(evidence, actions))),
        skipped=study.skipped,
        earlier_foci=study.earlier_foci,
    )


def case_for(
    plugin: Plugin, nodule: Nodule, plugins: Sequence[Plugin], models: Models, options: Options
) -> Case:
    """The nodule as `assess` would show it to this plugin, less its model. Training starts from here."""
    wanted = {Guideline, *plugin.consumes}
    providers = [p for p in plugins if p is not plugin and wanted & set(p.provides)]
    case = Case(nodule, options)
    return _informed(case, _run_all(running_order(providers), case, models))


def require_inputs(plugin: Plugin, nodule: Nodule) -> None:
    """Raise CannotScore unless the nodule has the views and facts that the plugin declares."""
    views = [kind for kind in plugin.views if not nodule.views_of(kind)]
    facts = nodule.facts.missing(plugin.facts)
    lacks = [f"a {kind.title_text} view" for kind in views] + ([fact_names(facts)] if facts else [])
    if lacks:
        raise CannotScore(f"Needs {listed(lacks)}.", *views, *facts)


def _run_all(order: Sequence[Plugin], case: Case, models: Models) -> Results:
    results: dict[Plugin, Result] = {}
    for plugin in order:
        model = models.get(plugin.name)
        if isinstance(model, ModelError):
            results[plugin] = NotScored(f"The active model cannot be used: {model}", ("model",), failed=True)
        else:
            results[plugin] = _run(plugin, replace(_informed(case, results), model=model))
    return dict(sorted(results.items(), key=lambda item: (item[0].precedence, item[0].name)))


def _run(plugin: Plugin, case: Case) -> Result:
    try:
        require_inputs(plugin, case.nodule)
        result = plugin.score(case)
        if not isinstance(result, Result):
            raise TypeError("score() must return Scored or NotScored")
    except CannotScore as cause:
        return NotScored(str(cause), tuple(map(str, cause.needs)))
    except InputError as cause:
        return NotScored(str(cause))
    except Exception as error:
        log.exception("The plugin %s failed on nodule %s", plugin.name, case.nodule.id)
        return NotScored(f"The plugin failed ({type(error).__name__}); the log has details.", failed=True)
    return result


def _provided(results: Results, options: Options) -> dict[type[Role], tuple[str, Role]]:
    """For each role, the plugin that fills it and its value: the site's choice, else by precedence."""
    offers = [(plugin, value) for plugin, result in results.items() for value in result.provides]
    offers.sort(key=lambda o: (options.providers.get(o[1].role) != o[0].name, o[0].precedence, o[0].name))
    return {type(value): (plugin.name, value) for plugin, value in reversed(offers)}


def _informed(case: Case, results: Results) -> Case:
    return replace(case, roles={kind: value for kind, (_, value) in _provided(results, case.options).items()})


def _evidence(nodule: Nodule, results: Results, options: Options) -> Evidence:
    case = _informed(Case(nodule, options), results)
    return Evidence(
        nodule,
        guideline=case.role(Guideline),
        malignancy=case.role(Malignancy),
        cytology=case.role(CytologyForecast),
        providers={kind: name for kind, (name, _) in _provided(results, options).items()},
        opinions={p.title: r.opinion for p, r in results.items() if isinstance(r, Scored) and r.opinion},
    )


def _assessed(nodule: Nodule, results: Results, action: Action, is_highlighted: bool) -> AssessedNodule:
    return AssessedNodule(
        id=nodule.id,
        label=nodule.label,
        views=tuple(view.summary() for view in nodule.views),
        facts=nodule.facts,
        measurements=_measurements(nodule),
        results={Algorithm(p.name, p.title, p.version): result for p, result in results.items()},
        action=action,
        highlighted=is_highlighted,
    )


def _measurements(nodule: Nodule) -> dict[Quantity, float]:
    """Each quantity from the largest view that has it; the reader's size and volume outrank ours."""
    by_size = sorted(nodule.views, key=lambda view: view.measurements.get(Quantity.MAX_DIAMETER_MM, 0))
    values = {quantity: value for view in by_size for quantity, value in view.measurements.items()}
    if size := size_of(nodule):
        values[Quantity.MAX_DIAMETER_MM] = size.mm
    if nodule.facts.volume_ml is not None:
        values[Quantity.VOLUME_ML] = nodule.facts.volume_ml
    return {quantity: values[quantity] for quantity in Quantity if quantity in values}

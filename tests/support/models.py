"""Small model files, and ways to score one nodule with a plugin."""

import json
import re

from tests.support.outside import ROOT
from thyrad.assess import assess, case_for
from thyrad.models import Linear, ModelFile
from thyrad.options import Options
from thyrad.plugin import Plugin
from thyrad.results import NotScored, Origin
from thyrad.study import Study
from thyrad_plugins.acr_tirads import AcrTirads


class Toy(Plugin):
    name = title = "toy"
    version = "1"

    def score(self, case):
        return NotScored("A toy.")


def toy_model(weight=2.0, **fields):
    stages = {"malignant": Linear(intercept=-1.0, weights={"a": weight})}
    defaults = {"plugin": "toy", "origin": Origin.SITE, "outcomes": ("benign", "malignant"), "stages": stages}
    return ModelFile(**defaults | fields)


def assessed(plugin, nodule, model=None):
    """The plugin's result and the action, with TI-RADS beside it."""
    models = {plugin.name: model} if model else {}
    (only,) = assess(Study(uid="1", nodules=(nodule,), phantom=True), [AcrTirads(), plugin], models).nodules
    result = next(result for algorithm, result in only.results.items() if algorithm.name == plugin.name)
    assert not getattr(result, "failed", False)
    return result, only.action


def training_inputs(plugin, nodule):
    return plugin.inputs(case_for(plugin, nodule, [AcrTirads()], {}, Options()))


def scores(result):
    return {score.key: score.value for score in result.scores}


def chances(result):
    return {outcome.key: p for outcome, p in result.probabilities.values.items()}


def documented(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]


def typed_in(folder, page, numbers, edit=lambda document: None):
    """A page's template, with these numbers in place of its nulls."""
    remaining = iter(numbers)
    document = json.loads(re.sub("null", lambda _: str(next(remaining)), documented(page, "json")))
    assert not list(remaining)
    edit(document)
    (folder / "typed.json").write_text(json.dumps(document))
    return ModelFile.read(folder / "typed.json")

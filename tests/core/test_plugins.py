import math

from tests.support.nodules import TR4, nodule
from tests.support.packages import register
from thyrad.assess import assess
from thyrad.models import Linear, ModelError, ModelFile
from thyrad.options import Options
from thyrad.plugin import Plugin
from thyrad.registry import discover
from thyrad.results import NotScored, Origin, Scored
from thyrad.roles import Malignancy
from thyrad.study import Study
from thyrad.views import ViewKind
from thyrad_plugins.acr_tirads import AcrTirads


def plugin(name, score, **declared):
    members = {"name": name, "title": name, "version": "1", "score": staticmethod(score), **declared}
    return type(name, (Plugin,), members)()


def results(*plugins, models=None, options=Options(), phantom=False):
    study = Study(uid="1", nodules=(nodule(**TR4),), phantom=phantom)
    return {a.name: r for a, r in assess(study, plugins, models, options).nodules[0].results.items()}


def test_a_failing_plugin_takes_no_other_result_with_it():
    found = results(plugin("crash", lambda case: 1 / 0), plugin("mute", lambda case: None), AcrTirads())
    assert found["crash"].failed and found["mute"].failed
    assert isinstance(found["acr_tirads"], Scored)


def test_what_a_plugin_declares_and_lacks_is_named():
    needy = plugin("needy", lambda case: 1 / 0, views=(ViewKind.DOPPLER,), facts=("margin", "age", "tsh"))
    expected = NotScored("Needs a colour Doppler view and age and TSH.", ("doppler", "age", "tsh"))
    assert results(needy)["needy"] == expected


def test_consumers_run_after_the_provider_that_the_site_prefers():
    def provider(name, ratio, precedence):
        result = Scored(origin=Origin.SITE, provides=(Malignancy(math.log(ratio)),))
        return plugin(name, lambda case: result, provides=(Malignancy,), precedence=precedence)

    def say(case):
        return NotScored(f"{case.role(Malignancy).probability(0.5):.2f}")

    plugins = plugin("consumer", say, consumes=(Malignancy,)), provider("b", 1, 2), provider("a", 3, 1)
    assert results(*plugins)["consumer"].reason == "0.75"
    assert results(*plugins, options=Options(providers={"malignancy": "b"}))["consumer"].reason == "0.50"


def test_a_synthetic_model_is_given_only_for_phantoms_and_a_damaged_one_never():
    says = plugin("p", lambda case: NotScored(str(case.model is not None)))
    stages = {"s": Linear(intercept=0, weights={"age": 1})}
    models = {"p": ModelFile(plugin="p", origin=Origin.SYNTHETIC, stages=stages)}
    assert results(says, models=models, phantom=True)["p"].reason == "True"
    assert results(says, models=models)["p"].reason == "False"
    assert "is damaged" in results(says, models={"p": ModelError("it is damaged")})["p"].reason


def test_the_registry_remembers_why_a_plugin_is_unavailable(tmp_path, monkeypatch):
    (tmp_path / "future.py").write_text(
        "from thyrad_plugins.acr_tirads import AcrTirads\nclass P(AcrTirads):\n name='future'; contract=99"
    )
    monkeypatch.syspath_prepend(register(tmp_path, future="future:P", absent="nowhere:P"))
    registry = discover(disabled=["b_model"])
    assert registry.unavailable.keys() == {"future", "absent"}
    assert "contract 99" in registry.unavailable["future"]
    assert "b_model" not in [p.name for p in registry.plugins]
    assert registry.get("acr_tirads").title == "ACR TI-RADS"

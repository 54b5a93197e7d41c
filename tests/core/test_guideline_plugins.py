from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.nodules import TR2, TR3, TR4, TR5, nodule
from thyrad.assess import assess
from thyrad.facts import FIELDS
from thyrad.options import Options
from thyrad.serialise import study_json
from thyrad.study import Study
from thyrad_plugins.acr_tirads import DESCRIPTORS, AcrTirads, possible_points
from thyrad_plugins.bethesda_forecast import COUNTS, RISKS, BethesdaForecast, forecast


def results(options=Options(), **facts):
    assessment = assess(
        Study(uid="1", nodules=(nodule(**facts),)), [BethesdaForecast(), AcrTirads()], {}, options
    )
    return study_json(assessment)["nodules"][0]["results"]


@pytest.mark.parametrize(
    ("facts", "points", "category"),
    [
        ({**TR5, "composition": "spongiform"}, 0, "TR1"),
        ({"composition": "cystic"}, 0, "TR1"),
        ({"echogenicity": "anechoic"}, 0, "TR1"),
        (TR2, 2, "TR2"),
        (TR3, 3, "TR3"),
        ({**TR3, "composition": "undetermined", "echogenicity": "undetermined"}, 3, "TR3"),
        (TR4, 4, "TR4"),
        ({**TR4, "margin": "lobulated"}, 6, "TR4"),
        (TR5, 7, "TR5"),
        (
            {**TR4, "shape": "taller than wide", "echogenic_foci": "punctate+rim+macrocalcification"},
            13,
            "TR5",
        ),
    ],
)
def test_points_follow_the_table(facts, points, category):
    found = results(**facts)["acr_tirads"]
    assert (found["points"], found["category"], found["origin"]) == (points, category, "published")


def test_a_settled_level_is_given_without_claiming_the_points():
    found = results(composition="solid", echogenicity="very hypoechoic", shape="taller than wide")[
        "acr_tirads"
    ]
    assert (found["category"], found["fewest_points"], "points" in found) == ("TR5", 8, False)


def test_an_anechoic_solid_nodule_is_refused():
    assert "Anechoic goes only with" in results(**{**TR4, "echogenicity": "anechoic"})["acr_tirads"]["reason"]


@given(st.sets(st.sampled_from(DESCRIPTORS[:4]), max_size=2), st.sampled_from([TR2, TR3, TR4, TR5]))
def test_the_possible_points_are_those_of_every_completion(unknown, whole):
    known = {name: value for name, value in whole.items() if name not in unknown}
    completions = [
        known | dict(zip(unknown, v, strict=True)) for v in product(*(FIELDS[n].choices for n in unknown))
    ]
    totals = {results(**facts)["acr_tirads"].get("points") for facts in completions} - {None}
    assert possible_points(nodule(**known).facts) == sorted(totals)


@pytest.mark.parametrize(("facts", "benign"), [(TR4, 0.78), (TR5, 0.62)])
def test_the_forecast_for_a_level(facts, benign):
    found = results(**facts)["bethesda_forecast"]
    assert found["probabilities"]["II"] == pytest.approx(benign, abs=0.005)
    assert found["forecast"] and found["origin"] == "derived" and "average for TR" in found["notes"][0]


def test_at_the_series_own_risk_the_forecast_is_the_series():
    total = sum(COUNTS.values())
    risk = sum(COUNTS[key] * RISKS[key] for key in COUNTS) / total
    assert forecast(risk, COUNTS) == pytest.approx({key: count / total for key, count in COUNTS.items()})


def test_a_site_may_supply_its_counts():
    def with_counts(counts):
        return results(Options(plugin_options={"bethesda_forecast": {"counts": counts}}), **TR4)[
            "bethesda_forecast"
        ]

    found = with_counts({**COUNTS, "III": 2000})
    assert found["origin"] == "site" and found["probabilities"]["III"] > 0.3
    assert "each of I to VI" in with_counts({"II": 10})["reason"]


def test_nothing_is_forecast_for_a_cyst_or_from_nothing():
    assert results(composition="cystic")["bethesda_forecast"]["status"] == "not_scored"
    assert results(size_mm=20)["bethesda_forecast"]["status"] == "not_scored"

import datetime as dt
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.nodules import TR2, TR3, TR4, TR5, nodule, view
from thyrad.assess import assess
from thyrad.facts import FIELDS
from thyrad.facts.vocabulary import Cytology, Site
from thyrad.measurements import Quantity
from thyrad.options import Options
from thyrad.plugin import Plugin
from thyrad.results import Opinion, Origin, Scored
from thyrad.roles import CytologyForecast, Malignancy
from thyrad.study import EarlierFocus, Study
from thyrad.views import Plane, ViewKind
from thyrad_plugins.acr_tirads import DESCRIPTORS, AcrTirads


class Says(Plugin):
    name, title, version = "model", "A model", "1"
    provides = (Malignancy, CytologyForecast)

    def __init__(self, probability=None, cytology=(), opinion=None):
        self.opinion = opinion
        self.roles = [CytologyForecast(frozenset(map(Cytology, cytology)))] if cytology else []
        if probability:
            self.roles.append(Malignancy.from_logit(math.log(probability / (1 - probability)), 0.1))

    def score(self, case):
        return Scored(origin=Origin.SITE, opinion=self.opinion, provides=tuple(self.roles))


def actions(*nodules, model=None, foci=(), options=Options()):
    study = Study(uid="1", nodules=nodules, earlier_foci=tuple(foci))
    return [n.action for n in assess(study, [AcrTirads(), model or Says()], options=options).nodules]


def action(model=None, foci=(), options=Options(), **about):
    return actions(nodule(**about), model=model, foci=foci, options=options)[0]


def codes(*nodules, **more):
    return [a.code for a in actions(*nodules, **more)]


@pytest.mark.parametrize(("level", "follow", "fna"), [(TR3, 15, 25), (TR4, 10, 15), (TR5, 5, 10)])
def test_thresholds_are_inclusive(level, follow, fna):
    sizes = (follow - 0.1, follow, fna - 0.1, fna)
    found = [action(size_mm=mm, **level) for mm in sizes]
    assert [a.code for a in found] == ["no_action", "follow_up", "follow_up", "fna"]
    assert {(a.provisional, a.basis) for a in found} == {(False, "acr_tirads")}


def test_the_printed_size_is_on_the_side_of_the_threshold_that_was_taken():
    study = Study(uid="1", nodules=(nodule(size_mm=14.97, **TR4),))
    (assessed,) = assess(study, [AcrTirads()]).nodules
    assert assessed.action.code == "follow_up"
    assert assessed.measurements[Quantity.MAX_DIAMETER_MM] == 14.9
    assert "14.9 mm" in assessed.action.text


def test_a_benign_level_needs_no_size():
    assert action(**TR2).code == action(composition="spongiform").code == "no_action"
    assert (action(**TR4).code, action(**TR4).needs) == ("incomplete", ("size_mm",))


@pytest.mark.parametrize(
    ("mm", "code", "provisional"), [(16, "fna", False), (12, "follow_up", True), (8, "incomplete", False)]
)
def test_one_plane_is_a_lower_bound(mm, code, provisional):
    found = action(views=[view(mm), view(mm - 1, image="1.2.4")], **TR4)
    assert (found.code, found.provisional) == (code, provisional)


def test_two_planes_or_the_reader_settle_the_size():
    planes = [view(8, plane=Plane.TRANSVERSE), view(7, plane=Plane.LONGITUDINAL, image="1.2.4")]
    assert action(views=planes, **TR4).code == "no_action"
    assert action(views=[view(30)], size_mm=8, **TR4).code == "no_action"
    assert action(length_mm=16, width_mm=8, depth_mm=7, **TR4).code == "fna"
    assert action(width_mm=8, **TR4).code == "incomplete"


def test_missing_descriptors_that_could_change_nothing_are_not_waited_for():
    found = action(composition="solid", size_mm=30)
    assert (found.code, found.provisional) == ("fna", False)
    assert action(size_mm=4).code == "no_action"


@pytest.mark.parametrize(
    ("probability", "mm", "code"),
    [
        (0.21, 10, "fna"),
        (0.19, 10, "follow_up"),
        (0.06, 15, "fna"),
        (0.04, 40, "incomplete"),
        (0.06, 9, "incomplete"),
        (0.9, None, "incomplete"),
    ],
)
def test_the_model_stands_in_for_the_level_at_ten_percent_prevalence(probability, mm, code):
    found = action(Says(probability), views=[view(mm)], options=Options(prevalence=0.6))
    assert (found.code, found.provisional) == (code, code != "incomplete")
    assert set(DESCRIPTORS) <= set(found.needs)


def test_the_stand_in_keeps_within_the_known_descriptors():
    at_most_tr4 = {name: value for name, value in TR2.items() if name != "shape"}
    assert action(Says(0.9), size_mm=12, **at_most_tr4).code == "follow_up"


@given(
    facts=st.fixed_dictionaries({}, optional={n: st.sampled_from(FIELDS[n].choices) for n in DESCRIPTORS}),
    mm=st.floats(1, 60),
    probability=st.floats(0.001, 0.999),
    against=st.booleans(),
)
def test_no_model_changes_a_firm_action_or_closes_a_case(facts, mm, probability, against):
    alone = action(size_mm=mm, **facts)
    advised = action(Says(probability, opinion=Opinion(against, "", None)), size_mm=mm, **facts)
    if alone.code == "incomplete":
        assert advised.code != "no_action"
        assert advised.provisional or advised.code in ("incomplete", "reader_review")
    elif alone.code != "reader_review":
        assert (advised.code, advised.provisional) == (alone.code, alone.provisional)


def test_contradictory_descriptors_give_no_advice():
    assert action(Says(0.9), size_mm=30, **{**TR4, "echogenicity": "anechoic"}).code == "incomplete"


def test_focal_uptake():
    pet = view(20, ViewKind.PET, tracer="FDG")
    assert action(views=[pet], fdg_uptake="focal").code == "ultrasound"
    assert action(size_mm=10, fdg_uptake="focal", **TR2).code == "fna"
    assert action(size_mm=9.9, fdg_uptake="focal", **TR2).code == "follow_up"
    assert action(views=[pet, view()], fdg_uptake="focal", **TR2).code == "incomplete"
    assert action(size_mm=20, fdg_uptake="diffuse", **TR2).code == "no_action"


@pytest.mark.parametrize(
    ("focus_site", "mm", "code"),
    [
        (Site.LEFT, 8, "incomplete"),
        (None, 12, "incomplete"),
        (Site.RIGHT, 8, "no_action"),
        (Site.LEFT, 20, "fna"),
    ],
)
def test_an_unlinked_focus_keeps_its_side_open(focus_site, mm, code):
    focus = EarlierFocus("2.25.1", "1.9", dt.date(2026, 1, 1), focus_site)
    assert action(foci=[focus], site="left", size_mm=mm, **TR4).code == code


def test_two_biopsies_at_most_by_uptake_points_and_size():
    nodules = [
        nodule("A", size_mm=40, **TR4),
        nodule("B", size_mm=11, **TR5),
        nodule("C", size_mm=12, **TR5),
        nodule("D", size_mm=10, fdg_uptake="focal", **TR2),
    ]
    assert codes(*nodules) == ["follow_up", "follow_up", "fna", "fna"]
    assert "D and C rank higher" in actions(*nodules)[0].text


def test_a_provisional_biopsy_ranks_last():
    nodules = [nodule("A", size_mm=50), nodule("B", size_mm=25, **TR3), nodule("C", size_mm=26, **TR3)]
    assert codes(*nodules, model=Says(0.9)) == ["follow_up", "fna", "fna"]


def test_the_limit_waits_while_views_could_be_one_nodule():
    def three(images):
        return [
            nodule(f"N{i}", [view(20 + i, image=uid)], named=False, **TR5) for i, uid in enumerate(images)
        ]

    assert codes(*three(["1.1", "1.2", "1.3"])) == ["fna"] * 3
    assert codes(*three(["1.1"] * 3)) == ["follow_up", "fna", "fna"]


def test_four_nodules_are_highlighted():
    study = Study(uid="1", nodules=tuple(nodule(f"N{mm}", size_mm=mm, **TR4) for mm in (9, 5, 8, 7, 6)))
    assert [n.highlighted for n in assess(study, [AcrTirads()]).nodules] == [True, False, True, True, True]


@pytest.mark.parametrize(
    ("facts", "code"),
    [
        ({"tsh": "0.1"}, "radionuclide_scan"),
        ({"tsh": "<0.005 uIU/mL"}, "radionuclide_scan"),
        ({"tsh": "0.3 (0.27-4.2)"}, "fna"),
        ({"tsh": "0.5 (0.55-4.8)"}, "radionuclide_scan"),
        ({"tsh": "0.1", "levothyroxine": "yes"}, "fna"),
        ({"tsh": "0.1", "scintigraphy": "not hot"}, "fna"),
        ({"tsh": "0.1", "scintigraphy": "hot"}, "reader_review"),
    ],
)
def test_low_tsh_asks_for_a_scan_first(facts, code):
    assert action(size_mm=20, **TR4, **facts).code == code
    assert action(size_mm=12, **TR4, **facts).code == "follow_up"


def test_an_indeterminate_forecast_refines_only_a_firm_biopsy():
    assert action(Says(cytology=["I", "III"]), size_mm=20, **TR4).code == "fna_molecular"
    assert action(Says(cytology=["IV"]), size_mm=20, **TR4).code == "fna_molecular"
    assert action(Says(cytology=["II"]), size_mm=20, **TR4).code == "fna"
    assert action(Says(cytology=["IV"]), size_mm=12, **TR4).code == "follow_up"
    assert action(Says(0.9, cytology=["IV"]), size_mm=20).code == "fna"


@pytest.mark.parametrize("facts", [{"age": 17}, {"earlier_cytology": "II"}, {"suspicious_nodes": "yes"}])
def test_review_overrides_and_keeps_what_the_rules_said(facts):
    found = action(size_mm=20, **TR4, **facts)
    assert found.code == "reader_review"
    assert "FNA is advised from 15 mm" in found.text


def test_extension_is_reviewed_only_below_the_size_for_biopsy():
    extending = {**TR4, "margin": "extrathyroidal_extension"}
    assert [action(size_mm=mm, **extending).code for mm in (9, 10)] == ["reader_review", "fna"]


def test_extension_in_a_large_nodule_that_lacks_descriptors_is_not_called_small():
    found = [action(size_mm=mm, margin="extrathyroidal_extension").code for mm in (9, 30)]
    assert found == ["reader_review", "incomplete"]


def test_a_pet_view_of_an_unnamed_tracer_keeps_the_case_open():
    views = [[view(), view(kind=ViewKind.PET, tracer=tracer)] for tracer in (None, "PSMA")]
    assert [action(views=each, size_mm=20, **TR2).code for each in views] == ["incomplete", "no_action"]


def test_a_provisional_biopsy_is_highlighted_before_nodules_that_need_nothing():
    nodules = (*(nodule(f"N{n}", size_mm=20, **TR2) for n in range(4)), nodule("last", size_mm=20))
    found = assess(Study(uid="1", nodules=nodules), [AcrTirads(), Says(0.5)]).nodules
    assert [n.highlighted for n in found] == [True, True, True, False, True]


def test_what_was_not_supplied_is_listed():
    found = action(size_mm=20, age=50, earlier_cytology="none", **TR4)
    assert (found.code, found.not_supplied) == ("fna", ("tsh", "suspicious_nodes", "fdg_uptake"))


def test_a_dissenting_model_is_shown_and_changes_nothing():
    spare = Says(opinion=Opinion(False, "below its cut-off.", 0.7))
    found = action(spare, size_mm=20, **TR4)
    assert found.code == "fna"
    assert found.second_opinions == ("A model: below its cut-off. Its cohort was 70% malignant.",)
    assert action(spare, size_mm=12, **TR4).second_opinions == ()

import datetime as dt

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.nodules import nodule, view
from thyrad.errors import InputError
from thyrad.facts import ANALYTES, FIELDS, Fact, Lab, Source
from thyrad.facts.attach import attach
from thyrad.facts.text import parse, spell
from thyrad.measurements import Quantity
from thyrad.options import Options
from thyrad.study import Study
from thyrad.views import Plane, ViewKind


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("shape", "Taller than wide", "taller_than_wide"),
        ("margin", " ILL-DEFINED ", "ill_defined"),
        ("margin", "Extra-thyroidal extension", "extrathyroidal_extension"),
        ("echogenic_foci", "Punctate + rim", "rim+punctate"),
        ("earlier_cytology", "iv", "IV"),
        ("earlier_cytology", "4", "IV"),
        ("earlier_cytology", "4.0", "IV"),
        ("echogenic_foci", "Punctate foci, macrocalcifications", "macrocalcification+punctate"),
        ("suspicious_nodes", "1.0", "yes"),
        ("adler_grade", "II", "2"),
        ("sex", "F", "female"),
        ("levothyroxine", "TRUE", "yes"),
        ("size_mm", "12,5", "12.5"),
        ("size_mm", "1.5 cm", "15"),
        ("anti_tpo", "1,300.5", "1300.5 IU/mL"),
        ("tsh", "<0,005 \N{MICRO SIGN}IU/mL (0,4 - 4) on 31.1.2026", "<0.005 mIU/L (0.4-4) on 2026-01-31"),
    ],
)
def test_values_are_read_as_people_type_them(name, text, expected):
    assert spell(name, parse(name, text)) == expected


def test_hormones_convert_between_mass_and_molar_units():
    assert parse("ft4", "1 ng/dL").value == pytest.approx(12.87, abs=0.005)
    assert parse("ft3", "1", unit="pg/mL").value == pytest.approx(1.536, abs=0.0005)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("composition", "firm", "cystic, spongiform, mixed, solid, undetermined"),
        ("composition", "solid?", "not allowed"),
        ("suspicious_nodes", "no?", "yes or no"),
        ("suspicious_nodes", "-1", "yes or no"),
        ("echogenic_foci", "none+rim", "joins none"),
        ("size_mm", "12 x 8", "not one number"),
        ("size_mm", "-3", "from 0.5 to 300 mm"),
        ("size_mm", "1 inch", "mm or cm"),
        ("adler_grade", "1.5", "whole number"),
        ("tg", "1,234", "write 1234 or 1.234"),
        ("ft4", "1.2", "needs a unit"),
        ("tsh", "1 on 01/02/2024", "more than one date"),
        ("tsh", "1 on March 2024", "more than one date"),
    ],
)
def test_what_is_unknown_or_ambiguous_is_refused(name, text, cause):
    with pytest.raises(InputError, match=cause):
        parse(name, text)


def test_every_choice_survives_spelling():
    for field in FIELDS.values():
        for choice in field.choices:
            value = frozenset([choice]) if field.several else choice
            assert parse(field.name, spell(field.name, value)) == value


amounts = st.integers(0, 10**7).map(lambda n: n / 1000)


@given(
    st.sampled_from(list(ANALYTES)),
    st.builds(
        Lab,
        amounts,
        st.none() | st.just(0.4),
        st.none() | st.just(4.125),
        st.none() | st.dates(dt.date(1990, 1, 1), dt.date(2090, 1, 1)),
        st.sampled_from(["", "<", ">"]),
    ),
)
def test_a_lab_value_survives_spelling(name, lab):
    assert parse(name, spell(name, lab)) == lab


@given(st.sampled_from(list(FIELDS)), st.text("0123456789.,-+e <>()onmI/L", max_size=14))
def test_any_text_gives_a_value_or_a_clear_error(name, text):
    try:
        value = parse(name, text)
    except InputError as error:
        assert str(error)
    else:
        assert spell(name, parse(name, spell(name, value))) == spell(name, value)


def attached(facts, *nodules):
    return attach(Study(uid="1", date=dt.date(2026, 6, 1), nodules=nodules or (nodule(),)), facts, Options())


def test_a_reader_outranks_a_later_report():
    entries = [
        Fact("size_mm", 12.0, Source.READER, "nodule 1", dt.datetime(2026, 1, 1)),
        Fact("size_mm", 13.0, Source.READER, "1", dt.datetime(2026, 1, 2)),
        Fact("size_mm", 14.0, Source.REPORT, "id of Nodule 1", dt.datetime(2026, 1, 3)),
    ]
    assert attached(entries).nodules[0].facts.size_mm == 13


def test_an_ambiguous_label_is_refused_and_patient_facts_reach_every_nodule():
    entries = [Fact("size_mm", 12.0, Source.READER, ""), Fact("age", 50.0, Source.READER)]
    study = attached(entries, nodule("A"), nodule("B"))
    assert [(n.facts.size_mm, n.facts.age) for n in study.nodules] == [(None, 50)] * 2
    assert "could be more than one nodule; the study has 'A', 'B'" in study.skipped[0].reason


def test_labs_expire_against_the_study_and_the_latest_counts():
    def tsh(*texts):
        return attached([Fact("tsh", parse("tsh", text), Source.LABORATORY) for text in texts])

    assert tsh("2 on 2026-05-20", "1 on 2026-05-10", "3 on 2026-09-01").nodules[0].facts.tsh.value == 2
    assert tsh("1 on 2026-01-10").nodules[0].facts.tsh is None
    assert "more than 31 days" in tsh("1 on 2026-01-10").skipped[0].reason


@pytest.mark.parametrize(
    ("plane", "height", "shape"),
    [
        (Plane.TRANSVERSE, 14, "taller_than_wide"),
        (Plane.TRANSVERSE, 7, "wider_than_tall"),
        (Plane.TRANSVERSE, 10.2, None),
        (Plane.LONGITUDINAL, 14, None),
        (None, 14, None),
    ],
)
def test_shape_is_measured_only_where_evident_in_a_transverse_view(plane, height, shape):
    seen = view(plane=plane, measurements={Quantity.HEIGHT_MM: height, Quantity.WIDTH_MM: 10})
    assert attached([], nodule(views=[seen])).nodules[0].facts.shape == shape


@pytest.mark.parametrize(("tracer", "uptake"), [("FDG", "focal"), ("PSMA", None), (None, None)])
def test_only_an_fdg_lesion_implies_fdg_uptake(tracer, uptake):
    assert (
        attached([], nodule(views=[view(kind=ViewKind.PET, tracer=tracer)])).nodules[0].facts.fdg_uptake
        == uptake
    )

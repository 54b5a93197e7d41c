import csv
import json
import math

import numpy as np
import pytest

from tests.support.imaging import changed, instance, pet
from tests.support.outside import data
from thyrad.errors import InputError
from thyrad.imaging import find_instances, read_study
from thyrad.imaging.pet.suv import suv_factor, tracer
from thyrad.measurements import Quantity

HALF_LIFE_S = 6586.2
RATE = math.log(2) / HALF_LIFE_S
AN_HOUR_AFTER = 70_000 / (368.08e6 * 0.5 ** (3600 / HALF_LIFE_S))
DRUG = ("RadionuclideTotalDose", "RadionuclideHalfLife", "RadiopharmaceuticalStartTime",
        "RadiopharmaceuticalStartDateTime", "Radiopharmaceutical", "RadiopharmaceuticalCodeSequence",
        "RadionuclideCodeSequence")  # fmt: skip


def reference_object(name):
    (instances,) = find_instances([data(f"pet-suv-reference/DRO_{name}.zip")]).studies.values()
    (nodule,) = read_study(instances, all_segments=True).nodules
    measured = nodule.views[0].measurements
    return [measured[each] for each in (Quantity.SUV_MIN, Quantity.SUV_MEDIAN, Quantity.SUV_MAX)]


@pytest.mark.parametrize(
    "name", ["0_0", "1_0", "2_0", "2_1", "2_4", "3_0", "3_1", "3_3", "4_0", "4_1", "5_0"]
)
def test_the_reference_objects_give_their_suvs(name):
    assert reference_object(name) == pytest.approx([0.2, 1, 4], abs=0.01)


def test_the_body_surface_object_gives_its_suvs_as_nearly_as_its_pixels_hold_them():
    """It stores SUVbsa cut down to hundredths (5, 26 and 105), and one such step is 0.038 SUVbw."""
    step = 0.01 * 70_000 / 18_481.43
    assert reference_object("2_3") == pytest.approx([step * (suv // step) for suv in (0.2, 1, 4)], rel=1e-5)


def header(private=(), **values):
    made = changed(pet(np.ones((1, 2, 2)))[0], PatientWeight=70, PatientSize=1.75, PatientSex="O")
    changed(made, SeriesDate="20250101", SeriesTime="110000", AcquisitionDate="20250101")
    changed(made, AcquisitionTime="110000", FrameReferenceTime=150_000, ActualFrameDuration=300_000)
    drug = made.RadiopharmaceuticalInformationSequence[0]
    changed(drug, RadionuclideTotalDose=368.08e6, RadionuclideHalfLife=HALF_LIFE_S)
    changed(drug, RadiopharmaceuticalStartTime="100000", RadiopharmaceuticalStartDateTime="20250101100000")
    changed(drug, **{keyword: values.pop(keyword) for keyword in DRUG if keyword in values})
    for element in private:
        made.add_new(*element)
    return instance(changed(made, **values)).elements


def factor(**values):
    elements = header(**values)
    return suv_factor(elements, elements)


def test_the_vendors_header_sets_give_their_factors():
    with data("pet-vendor-headers/expected.csv").open() as file:
        _, *cases = csv.reader(file)
    assert len(cases) == 8
    for name, expected in cases:
        values = json.loads(data(f"pet-vendor-headers/{name}-instances.json").read_text())[0]
        philips = values.pop("PhilipsPETPrivateGroup")
        tags = {"SUVScaleFactor": 0x70531000, "ActivityConcentrationScaleFactor": 0x70531009}
        private = [(tags[keyword], "DS", value) for keyword, value in philips.items()]
        values = {
            key: f"{value:.12g}" if isinstance(value, float) else value for key, value in values.items()
        }
        found = factor(private=private, **{"RadiopharmaceuticalStartDateTime": None} | values)
        assert found == pytest.approx(float(expected), rel=1e-6), name


def mean_count_time_s(duration_s):
    return math.log(RATE * duration_s / (1 - math.exp(-RATE * duration_s))) / RATE


LATE = {"SeriesTime": "113000", "AcquisitionTime": "110500"}
NO_DATED_INJECTION = {"RadiopharmaceuticalStartDateTime": None}
VARIANTS = {
    "ideal body weight, sex other": (
        {"Units": "GML", "SUVType": "IBW"},
        70 / ((48 + 1.06 * 23 + 45.5 + 0.91 * 23) / 2),
    ),
    "lean body mass of a woman": (
        {"Units": "GML", "SUVType": "LBM", "PatientSex": "F"},
        70 / (1.07 * 70 - 148 * 0.16),
    ),
    "Janmahasatian, height in cm": (
        {"Units": "GML", "SUVType": "LBMJANMA", "PatientSex": "M", "PatientSize": 175},
        (6680 + 216 * 70 / 1.75**2) / 9270,
    ),
    "Philips activity factor": (
        {"Units": "CNTS", "private": [(0x70531000, "DS", "0"), (0x70531009, "DS", "0.5")]},
        0.5 * AN_HOUR_AFTER,
    ),
    "Philips factor of unknown VR": (
        {
            "Units": "CNTS",
            "private": [(0x70530010, "LO", "Philips PET Private Group"), (0x70531000, "UN", b"0.0005")],
        },
        0.0005,
    ),
    "calibrated counts per second": (
        {"Units": "CPS", "CorrectedImage": ["ATTN", "DCAL"]},
        AN_HOUR_AFTER / 0.024,
    ),
    "late series time": (
        LATE | {"FrameReferenceTime": f"{1000 * (300 + mean_count_time_s(300)):.3f}"},
        AN_HOUR_AFTER,
    ),
    "late series time on GE": (
        LATE | {"Manufacturer": "GE MEDICAL SYSTEMS", "FrameReferenceTime": 300_000},
        AN_HOUR_AFTER,
    ),
    "GE's own scan time": (LATE | {"private": [(0x0009100D, "DT", "20250101110000")]}, AN_HOUR_AFTER),
    "series saved the next morning": (
        {"SeriesDate": "20250102", "SeriesTime": "080000", "FrameReferenceTime": 0},
        AN_HOUR_AFTER,
    ),
    "no decay correction": (
        {"DecayCorrection": "NONE", "AcquisitionTime": "110500"},
        70_000 / 368.08e6 * RATE * 300 / (1 - math.exp(-RATE * 300)) * math.exp(RATE * 3900),
    ),
    "past midnight": (
        NO_DATED_INJECTION
        | {"RadiopharmaceuticalStartTime": "233000", "SeriesTime": "003000", "AcquisitionTime": "003000"},
        AN_HOUR_AFTER,
    ),
    "midnight between two beds": (
        NO_DATED_INJECTION
        | {"RadiopharmaceuticalStartTime": "225500", "SeriesTime": "235500", "AcquisitionTime": "000500"}
        | {"AcquisitionDate": "20250102"},
        AN_HOUR_AFTER,
    ),
    "injection date left unshifted": ({"RadiopharmaceuticalStartDateTime": "20190607100000"}, AN_HOUR_AFTER),
    "injection in another zone": (
        {"RadiopharmaceuticalStartDateTime": "20250101090000+0000", "TimezoneOffsetFromUTC": "+0100"},
        AN_HOUR_AFTER,
    ),
    "weight in grams": ({"PatientWeight": 70_000}, AN_HOUR_AFTER),
    "half-life from the nuclide": ({"RadionuclideHalfLife": None}, AN_HOUR_AFTER),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_each_variant_of_the_manual_gives_its_factor(name):
    values, expected = VARIANTS[name]
    assert factor(**values) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"PatientWeight": None}, r"PatientWeight \(0010,1030\) is missing"),
        ({"PatientWeight": 0}, "PatientWeight"),
        ({"PatientWeight": 1.75}, "PatientWeight .* not a possible value"),
        ({"RadionuclideTotalDose": None}, "RadionuclideTotalDose"),
        ({"RadionuclideTotalDose": 368_080}, "RadionuclideTotalDose .* not a possible value"),
        ({"RadionuclideHalfLife": None, "RadionuclideCodeSequence": None}, "RadionuclideHalfLife"),
        (NO_DATED_INJECTION | {"RadiopharmaceuticalStartTime": None}, "RadiopharmaceuticalStartTime"),
        ({"RadiopharmaceuticalStartDateTime": "20250101113000"}, "after the scan"),
        (NO_DATED_INJECTION | {"RadionuclideHalfLife": 282_276}, "may be days before"),
        (LATE | {"FrameReferenceTime": None}, "FrameReferenceTime"),
        ({"DecayCorrection": None}, "DecayCorrection"),
        ({"DecayCorrection": "NONE", "ActualFrameDuration": None}, "ActualFrameDuration"),
        ({"Units": None}, "Units"),
        ({"Units": "PROPCNTS"}, "PROPCNTS"),
        ({"Units": "CNTS"}, r"\(7053,1000\)"),
        ({"Units": "CNTS", "private": [(0x70530010, "LO", "ACME"), (0x70531000, "DS", "2")]}, "7053,1000"),
        ({"Units": "GML", "SUVType": "LBM", "PatientSex": ""}, "PatientSex"),
        ({"Units": "CM2ML", "PatientSize": None}, "PatientSize"),
        ({"CorrectedImage": ["DECY"]}, "not corrected for attenuation"),
    ],
)
def test_without_what_it_needs_there_is_no_suv_and_the_tag_is_named(values, named):
    with pytest.raises(InputError, match=f"no SUV: .*{named}"):
        factor(**values)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("FDG -- fluorodeoxyglucose", "FDG"), ("Ga68-PSMA", "Ga68-PSMA"), ("F-18", None), ("", None)],
)
def test_the_tracer_is_named_only_when_the_header_names_it(name, expected):
    assert tracer(header(Radiopharmaceutical=name, RadiopharmaceuticalCodeSequence=None)) == expected

"""Assessments that use every part of a report, from plugins that do not exist."""

import datetime as dt
import io

import numpy as np
import pydicom

from thyrad import codes
from thyrad.assessment import Action, ActionCode, Algorithm, AssessedNodule, Assessment
from thyrad.codes import Code, private
from thyrad.facts import Fact, Facts, Lab, Source
from thyrad.facts import vocabulary as v
from thyrad.measurements import Quantity as Q
from thyrad.results import (
    BENIGN,
    MALIGNANT,
    Category,
    Driver,
    NotScored,
    Opinion,
    Origin,
    Outcome,
    Probabilities,
    Score,
    Scored,
)  # fmt: skip
from thyrad.study import EarlierFocus, SkipKind, Skipped
from thyrad.views import Form, InstanceRef, Plane, ViewKind, ViewSummary
from thyrad_service.demo import dicom
from thyrad_sr import Uids, write_report

TIME = dt.datetime(2026, 3, 4, 10, 30)
UIDS = Uids("2.25.11", "2.25.12")
EXAM = dicom.Exam(study_uid="2.25.1", accession="A1", time=TIME)
IMAGE = dicom.ultrasound(EXAM, np.zeros((400, 520), np.uint8))
OUTLINE = ((200.0, 120.0), (340.5, 130.25), (330.0, 250.0), (210.0, 240.0), (200.0, 120.0))
SEG = InstanceRef("2.25.5", pydicom.uid.SegmentationStorage, "2.25.6")

BMODE = ViewSummary(
    key="a", kind=ViewKind.BMODE, outline=OUTLINE, plane=Plane.TRANSVERSE, segmentation=SEG, segment_number=2,
    image=InstanceRef(IMAGE.SeriesInstanceUID, IMAGE.SOPClassUID, IMAGE.SOPInstanceUID),
    measurements={Q.MAX_DIAMETER_MM: 16.2, Q.SHORT_AXIS_MM: 11.0, Q.AREA_MM2: 140.123456},
)  # fmt: skip
CLIP = ViewSummary(
    key="b", kind=ViewKind.CONTRAST, outline=OUTLINE, form=Form.OUTLINE, frame=7,
    image=InstanceRef("2.25.3", pydicom.uid.UltrasoundMultiFrameImageStorage, "2.25.4"),
    measurements={Q.TIME_TO_PEAK_S: 14.0, Q.PEAK_INTENSITY: 131.5}, notes=("The clip is not calibrated.",),
)  # fmt: skip
PET = ViewSummary(
    key="c", kind=ViewKind.PET, outline=OUTLINE, segment_number=3,
    image=InstanceRef("2.25.7", pydicom.uid.PositronEmissionTomographyImageStorage, "2.25.8"),
    segmentation=InstanceRef("2.25.9", pydicom.uid.RTStructureSetStorage, "2.25.10"),
    measurements={
        Q.VOLUME_ML: 1.93456, Q.SUV_MIN: 2.5, Q.SUV_MEAN: 4.1, Q.SUV_MEDIAN: 3.9, Q.SUV_MAX: 9.23456,
        Q.SUV_PEAK: 7.0, Q.TLG_G: 7.9,
    },
)  # fmt: skip

RESULTS = {
    Algorithm("guideline", "A guideline", "1"): Scored(
        origin=Origin.PUBLISHED,
        category=Category(
            Code("RID50503", "RADLEX", "TI-RADS assessment"),
            Outcome("TR4", Code("RID50507", "RADLEX", "TR4")),
        ),
        scores=(Score("points", private("A_VERY_LONG_CODE_VALUE", "Points"), 4),),
    ),
    Algorithm("texture", "A texture model", "2.1"): Scored(
        origin=Origin.PUBLIC_DATA,
        probabilities=Probabilities({BENIGN: 0.6875, MALIGNANT: 0.3125}, prevalence=0.1),
        drivers=(Driver("Darker than the gland", 0.8), Driver("Sharp edge", -0.2)),
        out_of_range="Larger than any training nodule.",
        opinion=Opinion(False, "Under its cut-off of 52%.", 0.7),
        notes=("From one view.",),
        model="abc123",
        inputs={"wavelet-LH_glszm_LargeAreaLowGrayLevelEmphasis": 1.25e-7},
    ),
    Algorithm("absent", "An untrained model", "1"): NotScored("Needs a model.", ("model", "contrast")),
    Algorithm("cytology", "A forecast", "1"): Scored(
        origin=Origin.DERIVED,
        probabilities=Probabilities(
            {
                Outcome("II", private("BETHESDA_II", "Bethesda II, benign")): 0.75,
                Outcome("VI", private("BETHESDA_VI", "Bethesda VI, malignant")): 0.25,
            },
            forecast=True,
        ),
    ),
    Algorithm("rule", "A rule", "1"): Scored(origin=Origin.SITE, notes=("Only words.",), needs=("tsh",)),
    Algorithm("stiff", "Stiffness", "1"): Scored(
        origin=Origin.SYNTHETIC, scores=(Score("e", private("E", "Modulus"), 31.5, codes.ucum("kPa")),)
    ),
}

FACTS = (
    Fact("composition", v.Composition.SOLID, Source.READER, "2.25.21", TIME),
    Fact("echogenic_foci", frozenset({v.Focus.PUNCTATE, v.Focus.COMET_TAIL}), Source.READER, "2.25.21", TIME),
    Fact("capsule_distance_mm", 1.5, Source.REPORT),
    Fact("levothyroxine", False, Source.READER),
    Fact("site", v.Site.LEFT, Source.HEADER),
    Fact("age", 52.0, Source.HEADER),
    Fact("shape", v.Shape.WIDER_THAN_TALL, Source.MEASURED),
    Fact("tsh", Lab(0.01, 0.4, 4.0, dt.date(2026, 3, 1), "<"), Source.LABORATORY),
)

NODULE = AssessedNodule(
    id="2.25.21", label="Nodule 1", views=(BMODE, CLIP), facts=Facts.of(FACTS), results=RESULTS,
    measurements={Q.MAX_DIAMETER_MM: 16.2},
    action=Action(
        ActionCode.FNA, "guideline", "TR4 and at least 16.2 mm.", provisional=True, needs=("margin",),
        not_supplied=("suspicious_nodes",), second_opinions=("A texture model advises against FNA.",),
    ),
)  # fmt: skip
FOCUS = AssessedNodule(
    id="2.25.22", label="Focus", views=(PET,), facts=Facts(), results={}, measurements=PET.measurements,
    action=Action(ActionCode.ULTRASOUND, "fdg", "Focal uptake."), highlighted=False,
)  # fmt: skip
UNOUTLINED = AssessedNodule(
    id="2.25.23", label="Nodule 3", views=(), facts=Facts.of([Fact("size_mm", 12.0, Source.READER)]),
    results=dict(list(RESULTS.items())[:1]), measurements={Q.MAX_DIAMETER_MM: 12.0},
    action=Action(ActionCode.FOLLOW_UP, "guideline", "TR4 and 12.0 mm.", rescan_years=(1, 2, 3, 5)),
)  # fmt: skip
SKIPPED = (Skipped(SkipKind.WAITING, "Nodule 4", "Its image has not come.", "2.25.30", ("2.25.31",)),)


def assessment(*nodules, **others):
    return Assessment(study_uid=EXAM.study_uid, nodules=nodules, **others)


ULTRASOUND = assessment(NODULE)
MIXED = assessment(
    NODULE, FOCUS, UNOUTLINED, skipped=SKIPPED,
    earlier_foci=(EarlierFocus("2.25.40", "2.25.41", dt.date(2026, 1, 2), v.Site.RIGHT),),
)  # fmt: skip


def written(assessed, header=IMAGE, **options):
    return write_report(assessed, header, **{"uids": UIDS, "time": TIME, **options})


def report(assessed, header=IMAGE, **options):
    return pydicom.dcmread(io.BytesIO(written(assessed, header, **options)))

"""The phantom studies that the demo sends."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from pydicom import Dataset

from thyrad.facts import Lab, Value
from thyrad.facts.vocabulary import Composition, Echogenicity, Focus, Margin, Shape, Site, Vascularity
from thyrad.views import Plane, ViewKind
from thyrad_service.demo import dicom, phantoms
from thyrad_service.demo.findings import findings_report
from thyrad_service.demo.phantoms import Lesion

_SUSPICIOUS = Lesion(
    size_mm=14,
    echogenicity=Echogenicity.VERY_HYPOECHOIC,
    shape=Shape.TALLER_THAN_WIDE,
    margin=Margin.IRREGULAR,
    echogenic_foci=frozenset({Focus.PUNCTATE}),
    heterogeneity=0.3,
    vascularity=Vascularity.CENTRAL,
)
_SPONGIFORM = Lesion(
    size_mm=19, site=Site.RIGHT, composition=Composition.SPONGIFORM, echogenicity=Echogenicity.ISOECHOIC
)
_HYPOECHOIC = Lesion(size_mm=20, site=Site.RIGHT, halo=True)
_MIXED = Lesion(size_mm=25, composition=Composition.MIXED, echogenicity=Echogenicity.ISOECHOIC, halo=True)
_SMALL = Lesion(size_mm=8, site=Site.RIGHT, shape=Shape.TALLER_THAN_WIDE, margin=Margin.ILL_DEFINED)


@dataclass(frozen=True)
class Example:
    title: str
    objects: list[Dataset]

    @property
    def study_uid(self) -> str:
        return str(self.objects[0].StudyInstanceUID)


def examples() -> list[Example]:
    """The last is the one for a reader to complete on the web page."""
    return [_described(), _low_tsh(), _pet(), _undescribed()]


def _described() -> Example:
    exam = _exam(1, "US thyroid", age=44)
    flow = phantoms.doppler(_SUSPICIOUS, seed=1)
    doppler = dicom.ultrasound(exam, flow.pixels, flow.spacing_mm, kind=ViewKind.DOPPLER)
    facts = {"Nodule 1": _descriptors(_SUSPICIOUS), "Nodule 2": _descriptors(_SPONGIFORM)}
    objects = [
        findings_report(doppler, facts),
        *_both_planes(exam, _SUSPICIOUS, "Nodule 1", seed=1),
        *_both_planes(exam, _SPONGIFORM, "Nodule 2", seed=2),
        doppler,
        dicom.segmentation(doppler, dicom.Segment(flow.mask, "Nodule 1", _SUSPICIOUS.site)),
    ]
    return Example("Two nodules, with a reader's descriptors in an SR", objects)


def _low_tsh() -> Example:
    exam = _exam(2, "US thyroid with contrast", age=63)
    wash = phantoms.contrast(_HYPOECHOIC, seed=3)
    still = phantoms.bmode(_HYPOECHOIC, seed=3, spacing_mm=wash.spacing_mm)
    clip = dicom.contrast_clip(exam, still.pixels, wash.pixels, wash.spacing_mm, frame_time_s=2)
    on_bmode_pane = np.hstack([still.mask, np.zeros_like(still.mask)])
    tsh = Lab(0.08, low=0.4, high=4.0, taken=exam.time.date())
    objects = [
        findings_report(clip, {"Nodule 1": {**_descriptors(_HYPOECHOIC), "tsh": tsh}}),
        *_both_planes(exam, _HYPOECHOIC, "Nodule 1", seed=3),
        clip,
        dicom.segmentation(clip, dicom.Segment(on_bmode_pane, "Nodule 1", _HYPOECHOIC.site)),
    ]
    return Example("One nodule, with a contrast clip and a low TSH", objects)


def _pet() -> Example:
    focus = phantoms.pet(Lesion(size_mm=18), seed=4)
    slices = dicom.pet_series(
        _exam(3, "FDG PET neck", age=58, sex="M"), focus.pixels, (focus.spacing_mm,) * 3
    )
    outline = dicom.segmentation(slices, dicom.Segment(focus.mask, "Focus 1", Site.LEFT))
    return Example("A focus of FDG uptake on PET", [*slices, outline])


def _undescribed() -> Example:
    exam = _exam(4, "US thyroid", age=51)
    lesions = enumerate((_SUSPICIOUS, _MIXED, _SMALL), 1)
    objects = [
        each for n, lesion in lesions for each in _both_planes(exam, lesion, f"Nodule {n}", seed=4 + n)
    ]
    return Example("Three nodules, with outlines and nothing else", objects)


def _exam(number: int, description: str, age: int, sex: str = "F") -> dicom.Exam:
    return dicom.Exam(
        patient_name=f"Phantom^{number:03}",
        patient_id=f"PHANTOM-{number:03}",
        accession=f"DEMO{number}",
        description=description,
        age=age,
        sex=sex,
    )


def _both_planes(exam: dicom.Exam, lesion: Lesion, label: str, seed: int) -> Iterator[Dataset]:
    for plane in Plane:
        picture = phantoms.bmode(lesion, seed, plane=plane)
        image = dicom.ultrasound(exam, picture.pixels, picture.spacing_mm, description=plane.capitalize())
        yield image
        yield dicom.segmentation(image, dicom.Segment(picture.mask, label, lesion.site))


def _descriptors(lesion: Lesion) -> dict[str, Value]:
    names = ("composition", "echogenicity", "shape", "margin", "echogenic_foci")
    return {name: getattr(lesion, name) for name in names}

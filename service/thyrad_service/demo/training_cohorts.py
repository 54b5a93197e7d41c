"""Phantom cohorts, as a site would have them: a folder of studies and a spreadsheet.

Each phantom's looks are drawn from its outcome, by odds that were made up to give the models something to
find. They say nothing about patients.
"""

import datetime as dt
import itertools
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
from pydicom import Dataset

from thyrad.facts import Lab, Value, text
from thyrad.facts import vocabulary as v
from thyrad.tables import write_csv
from thyrad.views import ViewKind
from thyrad_service.demo import dicom, phantoms
from thyrad_service.demo.phantoms import Lesion

T = TypeVar("T")

NODULE = "Nodule 1"
_FIRST_DAY = dt.datetime(2023, 1, 2, 10)
_DESCRIPTORS = ("site", "composition", "echogenicity", "shape", "margin", "echogenic_foci", "vascularity")


@dataclass(frozen=True)
class Design:
    plugin: str
    patients: int
    outcomes: Mapping[str, tuple[float, float]]  # as typed; how suspicious each looks, and how follicular
    views: Sequence[ViewKind]
    column: str = "diagnosis"
    spacing_mm: float = 0.2


_TWO = {"Benign": (0.15, 0.2), "Malignant": (0.85, 0.2)}

DESIGNS = {
    design.plugin: design
    for design in (
        Design(
            "ptc_subtype",
            75,
            {"Benign": (0.1, 0.2), "FV-PTC": (0.5, 0.9), "Classical PTC": (0.9, 0.1)},
            (ViewKind.BMODE, ViewKind.DOPPLER),
        ),
        Design(
            "b_model",
            160,
            {"II": (0.05, 0.1), "III": (0.45, 0.1), "IV": (0.45, 0.9), "VI": (0.95, 0.1)},
            (ViewKind.BMODE,),
            column="bethesda",
            spacing_mm=0.5,
        ),
        Design("eltirads", 70, _TWO, (ViewKind.BMODE,)),
        Design("pet_radscore", 50, _TWO, (ViewKind.PET,), spacing_mm=4.0),
        Design("ceus_nomogram", 70, _TWO, (ViewKind.BMODE, ViewKind.CONTRAST), spacing_mm=0.25),
    )
}


@dataclass(frozen=True)
class Phantom:
    exam: dicom.Exam
    outcome: str
    facts: Mapping[str, Value]
    objects: list[Dataset]


def write_cohort(design: Design, folder: Path, numbers: range | None = None) -> tuple[Path, Path]:
    """The folder of studies, and the table."""
    rows = []
    for number in numbers or range(design.patients):
        each = phantom(design, number)
        dicom.save(each.objects, folder / "studies" / each.exam.accession)
        facts = {name: text.spell(name, value) for name, value in each.facts.items()}
        rows.append(
            {"accession": each.exam.accession, "nodule": NODULE, design.column: each.outcome, **facts}
        )
    with (folder / "outcomes.csv").open("w", newline="", encoding="utf-8") as file:
        write_csv(file, [rows[0], *(row.values() for row in rows)])
    return folder / "studies", folder / "outcomes.csv"


def phantom(design: Design, number: int) -> Phantom:
    """The outcomes come in turn. The same number always gives the same pictures."""
    outcome = list(design.outcomes)[number % len(design.outcomes)]
    luck = random.Random(number)
    suspicious, follicular = (min(max(luck.gauss(mean, 0.15), 0), 1) for mean in design.outcomes[outcome])
    lesion = _lesion(luck, suspicious, follicular)
    if ViewKind.CONTRAST in design.views and lesion.echogenicity is v.Echogenicity.ISOECHOIC:
        lesion = replace(lesion, echogenicity=v.Echogenicity.HYPOECHOIC)
    if ViewKind.CONTRAST in design.views:  # solid and hypoechoic is TR4 at least, as the nomogram asks
        lesion = replace(lesion, composition=v.Composition.SOLID)
    exam = dicom.Exam(
        patient_name=f"Phantom^{number:04}",
        patient_id=f"PHANTOM-{design.plugin}-{number:04}",
        accession=f"{design.plugin[:4].upper()}{number:04}",
        age=round(min(max(luck.gauss(56 - 12 * suspicious, 11), 19), 90)),
        sex=luck.choice("FFFM"),
        time=_FIRST_DAY + dt.timedelta(days=2 * number),
    )
    objects = itertools.chain.from_iterable(
        _view(exam, kind, lesion, number, design.spacing_mm) for kind in design.views
    )
    return Phantom(exam, outcome, _facts(design, lesion, luck, suspicious, follicular), list(objects))


def _lesion(luck: random.Random, suspicious: float, follicular: float) -> Lesion:
    def either(chance: float, this: T, otherwise: T) -> T:
        return this if luck.random() < 0.08 + 0.84 * chance else otherwise

    dark = either(suspicious / 2, v.Echogenicity.VERY_HYPOECHOIC, v.Echogenicity.HYPOECHOIC)
    return Lesion(
        size_mm=round(luck.uniform(11, 24) - 3 * suspicious, 1),
        site=luck.choice((v.Site.LEFT, v.Site.RIGHT)),
        composition=either(0.5 + suspicious, v.Composition.SOLID, v.Composition.MIXED),
        echogenicity=either(1.3 * suspicious, dark, v.Echogenicity.ISOECHOIC),
        shape=either(suspicious**2, v.Shape.TALLER_THAN_WIDE, v.Shape.WIDER_THAN_TALL),
        margin=either(suspicious, luck.choice((v.Margin.IRREGULAR, v.Margin.LOBULATED)), v.Margin.SMOOTH),
        echogenic_foci=frozenset({either(suspicious**2, v.Focus.PUNCTATE, v.Focus.NONE)}),
        halo=either(follicular, True, False),
        heterogeneity=0.08 + 0.3 * suspicious,
        vascularity=either(follicular, v.Vascularity.CENTRAL, v.Vascularity.PERIPHERAL),
        enhancement_peak=either(suspicious, v.EnhancementPeak.HYPO, v.EnhancementPeak.ISO),
        enhancement_direction=either(
            suspicious, v.EnhancementDirection.CENTRIPETAL, v.EnhancementDirection.SCATTERED
        ),
        suv_max=luck.uniform(4.5, 7) + 6 * suspicious,
    )


def _facts(
    design: Design, lesion: Lesion, luck: random.Random, suspicious: float, follicular: float
) -> dict[str, Value]:
    if ViewKind.PET in design.views:
        return {"site": lesion.site}
    facts: dict[str, Value] = {name: getattr(lesion, name) for name in _DESCRIPTORS}
    facts |= {"size_mm": lesion.size_mm, "halo": v.Halo.REGULAR if lesion.halo else v.Halo.ABSENT}
    if design.plugin == "b_model":
        medians = {"tsh": 1.4 + suspicious, "ft4": 15, "tg": 15 + 90 * follicular}
        facts |= {
            name: Lab(round(median * luck.lognormvariate(0, 0.4), 2)) for name, median in medians.items()
        }
    if design.plugin == "eltirads":
        mean_kpa = (16 + 28 * suspicious) * luck.lognormvariate(0, 0.3)
        shares = {"emax_kpa": 1.6, "emean_kpa": 1, "emin_kpa": 0.5, "qbox_ratio": 1 / 22}
        facts |= {
            name: round(share * mean_kpa * luck.uniform(0.85, 1.15), 1) for name, share in shares.items()
        }
    if ViewKind.CONTRAST in design.views:
        facts |= {name: getattr(lesion, name) for name in ("enhancement_direction", "enhancement_peak")}
    return facts


def _view(
    exam: dicom.Exam, kind: ViewKind, lesion: Lesion, seed: int, spacing_mm: float
) -> Iterator[Dataset]:
    if kind is ViewKind.PET:
        picture = phantoms.pet(lesion, seed, spacing_mm=spacing_mm)
        images = dicom.pet_series(exam, picture.pixels, (spacing_mm, spacing_mm, spacing_mm))
        mask = picture.mask
    elif kind is ViewKind.CONTRAST:
        still = phantoms.bmode(lesion, seed, spacing_mm=spacing_mm)
        wash = phantoms.contrast(lesion, seed, frames=8, spacing_mm=spacing_mm)
        images = [dicom.contrast_clip(exam, still.pixels, wash.pixels, spacing_mm, frame_time_s=5)]
        mask = np.hstack([still.mask, np.zeros_like(still.mask)])
    else:
        picture = (phantoms.bmode if kind is ViewKind.BMODE else phantoms.doppler)(
            lesion, seed, spacing_mm=spacing_mm
        )
        images = [dicom.ultrasound(exam, picture.pixels, spacing_mm, kind=kind)]
        mask = picture.mask
    yield from images
    yield dicom.segmentation(images, dicom.Segment(mask, NODULE, lesion.site))

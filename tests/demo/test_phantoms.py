from dataclasses import replace

import numpy as np
import pytest

from tests.support.reports import dciodvfy_errors
from thyrad.facts.vocabulary import Echogenicity, EnhancementPeak, Focus, Shape, Site, Vascularity
from thyrad.imaging import find_instances
from thyrad.measurements import Quantity
from thyrad.views import ViewKind
from thyrad_service.demo import dicom, phantoms, studies
from thyrad_service.demo.phantoms import Lesion
from thyrad_service.pipeline import load_study


def bmode(seed=0, **traits):
    return phantoms.bmode(Lesion(**traits), seed, spacing_mm=0.2)


def loaded(objects, folder):
    (instances,) = find_instances(dicom.save(objects, folder)).studies.values()
    return load_study(instances)


@pytest.fixture(scope="module")
def examples():
    return studies.examples()


def test_a_seed_gives_one_picture_and_one_mask_in_every_mode():
    assert np.array_equal(bmode(1).pixels, bmode(1).pixels)
    assert not np.array_equal(bmode(1).pixels, bmode(2).pixels)
    lesion = Lesion(site=Site.RIGHT)
    for other in (phantoms.doppler(lesion, 1, spacing_mm=0.2), phantoms.contrast(lesion, 1, frames=3)):
        assert np.array_equal(other.mask, bmode(1, site=Site.RIGHT).mask)


@pytest.mark.parametrize("site", [Site.LEFT, Site.RIGHT])
def test_the_nodule_is_as_dark_as_its_echogenicity(site):
    order = ["anechoic", "very_hypoechoic", "hypoechoic", "isoechoic", "hyperechoic"]
    pictures = [bmode(echogenicity=Echogenicity(name), site=site) for name in order]
    assert (np.diff([picture.pixels[picture.mask].mean() for picture in pictures]) > 15).all()


@pytest.mark.parametrize("shape", Shape)
def test_it_has_its_size_and_shape(shape):
    height, width = 0.2 * np.ptp(np.argwhere(bmode(size_mm=20, shape=shape).mask), axis=0)
    assert max(height, width) == pytest.approx(20, abs=1.2)
    assert (height > width) == (shape is Shape.TALLER_THAN_WIDE)


def test_foci_flow_and_enhancement_show_in_the_nodule():
    def inside(picture):
        return picture.pixels[picture.mask]

    assert inside(bmode(echogenic_foci=frozenset({Focus.PUNCTATE}))).max() > inside(bmode()).max() + 30
    flows = (
        phantoms.doppler(Lesion(vascularity=Vascularity(v)), spacing_mm=0.2) for v in ("none", "central")
    )
    assert [np.ptp(inside(flow), axis=1).any() for flow in flows] == [False, True]
    washes = (
        phantoms.contrast(Lesion(enhancement_peak=EnhancementPeak(p)), frames=6) for p in ("hypo", "hyper")
    )
    weak, strong = (wash.pixels[:, wash.mask].mean(axis=1) for wash in washes)
    assert strong.argmax() == 2
    assert strong.max() > 2 * weak.max()


def test_every_kind_of_object_passes_dciodvfy(examples, tmp_path):
    uncalibrated = dicom.ultrasound(dicom.Exam(), np.zeros((5, 7), np.uint8), None)
    tracked = dicom.Segment(np.zeros((5, 7), bool), tracking_id="A")
    objects = [*examples[0].objects[-2:], *examples[1].objects, *examples[2].objects[-2:]]
    for path in dicom.save([*objects, uncalibrated, dicom.segmentation(uncalibrated, tracked)], tmp_path):
        assert dciodvfy_errors(path) == []


def test_the_examples_read_as_the_nodules_that_were_drawn(examples, tmp_path):
    described, low_tsh, pet, plain = (loaded(example.objects, tmp_path) for example in examples)
    assert [study.skipped for study in (described, low_tsh, pet, plain)] == [()] * 4
    assert [len(study.nodules) for study in (described, low_tsh, pet, plain)] == [2, 1, 1, 3]
    assert [(n.facts.site, n.facts.composition) for n in described.nodules] == [
        ("left", "solid"),
        ("right", "spongiform"),
    ]
    assert sorted(view.kind for view in described.nodules[0].views) == ["bmode", "bmode", "doppler"]
    assert low_tsh.nodules[0].facts.tsh.value == 0.08
    assert low_tsh.nodules[0].views_of(ViewKind.CONTRAST)
    assert pet.nodules[0].views[0].measurements[Quantity.SUV_MAX] == pytest.approx(8, abs=0.01)


@pytest.mark.parametrize("phantom", [True, False])
def test_a_real_picture_is_not_marked_as_a_phantom(phantom, tmp_path):
    picture = bmode()
    image = dicom.ultrasound(replace(dicom.Exam(), phantom=phantom), picture.pixels, picture.spacing_mm)
    assert (
        loaded([image, dicom.segmentation(image, dicom.Segment(picture.mask))], tmp_path).phantom is phantom
    )

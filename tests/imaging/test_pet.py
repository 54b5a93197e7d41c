import copy
import csv
import dataclasses
import functools

import highdicom as hd
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom.uid import CTImageStorage, EnhancedPETImageStorage
from scipy import ndimage

from tests.support.imaging import (
    changed,
    instance,
    item,
    oval,
    pet,
    read,
    rtstruct,
    seg,
    seg_on_grid,
    skip_of,
    square,
    view_of,
)
from tests.support.outside import data
from thyrad.codes import THYROID_NODULE
from thyrad.drawings import Drawing
from thyrad.imaging import GROWTH_MM, find_instances, frame_image, read_study, threshold_region
from thyrad.measurements import Quantity
from thyrad.study import SkipKind
from thyrad.views import Form
from thyrad_service.demo import dicom

SHAPE, SPACING_MM = (40, 14, 18), (4.0, 3.0, 2.0)
LESION = oval((20, 6, 7), (2.2, 3, 4), SHAPE) | oval((21, 8, 11), (1, 2, 3), SHAPE)
SUV = np.random.default_rng(0).uniform(0.5, 1.5, SHAPE) + 4 * LESION
NEEDED = slice(9, 32)  # slices 18 to 22, and to 34 mm or just past it on either side


@functools.cache
def series():
    datasets = pet(SUV, SPACING_MM)
    return datasets, [instance(each) for each in datasets], seg(datasets, LESION)


def fresh():
    datasets, _, segment = series()
    return copy.deepcopy(datasets), copy.deepcopy(segment)


def assert_is_the_lesion(view):
    assert np.array_equal(view.mask, LESION[NEEDED])
    assert np.allclose(view.pixels, SUV[NEEDED], atol=1e-3)


@pytest.fixture(scope="module")
def head_and_neck():
    (instances,) = find_instances([data("pet-head-neck/study.zip")]).studies.values()
    return instances, read_study(instances, all_segments=True)


def test_eleven_real_segments_measure_as_their_report_says(head_and_neck):
    views = {nodule.views[0].segment_number: nodule.views[0] for nodule in head_and_neck[1].nodules}
    quantities = {
        "SUVbw Maximum": Quantity.SUV_MAX,
        "SUVbw Mean": Quantity.SUV_MEAN,
        "SUVbw Minimum": Quantity.SUV_MIN,
        "SUVbw Median": Quantity.SUV_MEDIAN,
        "Volume": Quantity.VOLUME_ML,
        "Total Lesion Glycolysis": Quantity.TLG_G,
        "SUVbw Peak Value Within ROI": Quantity.SUV_PEAK,
    }
    with data("pet-head-neck/expected.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["quantity"] in quantities]
    assert (len(views), len(rows)) == (11, 11 * 6 + 7)
    for row in rows:
        quantity = quantities[row["quantity"]]
        tolerance = 0.035 if quantity is Quantity.SUV_PEAK else 1e-4  # their sphere stays inside the segment
        assert views[int(row["segment"])].measurements[quantity] == pytest.approx(
            float(row["value"]), rel=tolerance
        )
    assert all(v.measurements[Quantity.SUV_PEAK] <= v.measurements[Quantity.SUV_MAX] for v in views.values())


def test_only_the_slices_round_the_lesions_are_opened(head_and_neck):
    instances, study = head_and_neck
    assert len(instances) == 547 and sum("layout" in vars(each) for each in instances) < 115
    view = study.nodules[0].views[0]
    shown = next(each for each in instances if each.ref == view.image)
    assert frame_image(shown).shape == view.pixels.shape[1:]


def test_tumours_of_the_tongue_and_nodes_are_not_thyroid_nodules(head_and_neck):
    study = read_study(dataclasses.replace(each) for each in head_and_neck[0])
    assert [skipped.kind for skipped in study.skipped] == [SkipKind.NOT_A_NODULE] * 11


def test_the_largest_diameter_is_pyradiomics(head_and_neck):
    shape = pytest.importorskip("radiomics.shape")
    import SimpleITK as sitk

    for nodule in head_and_neck[1].nodules[:4]:
        view = nodule.views[0]
        mask = sitk.GetImageFromArray(view.mask.astype(np.uint8))
        mask.SetSpacing(view.spacing_mm[::-1])
        expected = shape.RadiomicsShape(mask, mask).getMaximum3DDiameterFeatureValue()
        assert view.measurements[Quantity.MAX_DIAMETER_MM] == pytest.approx(expected)


def test_a_view_holds_the_lesion_its_margin_and_its_outline():
    datasets, slices, segment = series()
    view = view_of(*slices, segment)
    assert_is_the_lesion(view)
    assert (view.spacing_mm, view.tracer) == (SPACING_MM, "FDG")
    assert view.image.sop_instance_uid == datasets[LESION.sum(axis=(1, 2)).argmax()].SOPInstanceUID
    assert view_of(*slices, segment, whole_series=True).pixels.shape == SHAPE


@settings(max_examples=40)
@given(
    axes=st.permutations(range(3)),
    flips=st.tuples(*[st.booleans()] * 3),
    margins=st.tuples(*[st.integers(0, 3)] * 6),
    finer=st.sampled_from([1, 3]),
    keep_empty=st.booleans(),
    random=st.randoms(use_true_random=False),
)
def test_a_mask_lands_on_the_same_tissue_under_any_flip_crop_or_order(
    axes, flips, margins, finer, keep_empty, random
):
    datasets, slices, segment = series()
    box = [
        slice(b.start - margins[i], b.stop + margins[3 + i])
        for i, b in enumerate(ndimage.find_objects(+LESION.view("u1"))[0])
    ]
    steps = np.diag(SPACING_MM)[:, ::-1]
    origin = np.array(datasets[0].ImagePositionPatient) + np.array([b.start for b in box]) @ steps
    volume = np.kron(LESION[tuple(box)], np.ones((finer,) * 3, bool))
    steps = steps / finer
    origin -= (finer - 1) / 2 * steps.sum(axis=0)
    for axis in np.flatnonzero(flips):
        origin += (volume.shape[axis] - 1) * steps[axis]
        volume, steps[axis] = np.flip(volume, axis), -steps[axis]
    volume, steps = volume.transpose(axes), steps[axes]
    order = [index for index, frame in enumerate(volume) if keep_empty or frame.any()]
    objects = [*slices, seg_on_grid(segment, volume, origin, steps, random.sample(order, len(order)))]
    view = view_of(*random.sample(objects, len(objects)))
    assert view.measurements[Quantity.VOLUME_ML] == pytest.approx(LESION.sum() * 0.024)
    assert view.pixels[view.mask] == pytest.approx(SUV[LESION], abs=1e-3)


def test_a_series_stored_mirrored_gives_the_same_measures():
    datasets, segment = fresh()
    expected = view_of(*datasets, segment).measurements
    for each in datasets:
        x, y, z = each.ImagePositionPatient
        mirrored = each.pixel_array[:, ::-1].tobytes()
        changed(
            each,
            PixelData=mirrored,
            ImagePositionPatient=[-x, y, z],
            ImageOrientationPatient=[-1, 0, 0, 0, 1, 0],
        )
    assert view_of(*datasets, segment).measurements == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_segs_written_by_highdicom_are_read(kind):
    datasets, _ = fresh()
    description = hd.seg.SegmentDescription(
        1,
        "Nodule 1",
        hd.sr.CodedConcept("49755003", "SCT", "Abnormal structure"),
        hd.sr.CodedConcept("237495005", "SCT", "Thyroid nodule"),
        "MANUAL",
    )
    values = (
        np.where(LESION, 0.6, 0.4 * ndimage.binary_dilation(LESION))
        if kind == "FRACTIONAL"
        else LESION.view("u1")
    )
    segment = hd.seg.Segmentation(
        datasets, values, kind, [description], hd.UID(), 2, hd.UID(), 1, "m", "m", "1", "1"
    )
    assert_is_the_lesion(view_of(*datasets, segment))


def test_a_seg_without_geometry_is_placed_by_its_references():
    datasets, segment = fresh()
    for group in segment.PerFrameFunctionalGroupsSequence:
        del group.PlanePositionSequence
    assert_is_the_lesion(view_of(*datasets, segment))
    for group in segment.PerFrameFunctionalGroupsSequence:
        del group.DerivationImageSequence
    assert "names no one slice" in skip_of(*datasets, segment).reason


def drawn_on_the_ct(segment):
    for group in segment.PerFrameFunctionalGroupsSequence:
        source = group.DerivationImageSequence[0].SourceImageSequence[0]
        changed(source, ReferencedSOPClassUID=CTImageStorage, ReferencedSOPInstanceUID=dicom.new_uid())
    return changed(segment, ReferencedSeriesSequence=[item(SeriesInstanceUID="1.9")])


def test_a_seg_drawn_on_the_ct_finds_the_corrected_pet_in_its_frame_of_reference():
    datasets, segment = fresh()
    segment, shared = drawn_on_the_ct(segment), {"FrameOfReferenceUID": segment.FrameOfReferenceUID}
    uncorrected = pet(SUV[:2], SPACING_MM, CorrectedImage=["DECY"], **shared)
    waiting = skip_of(*uncorrected, segment)
    assert waiting.kind is SkipKind.WAITING and "drawn on CT Image" in waiting.reason
    assert_is_the_lesion(view_of(*datasets, *uncorrected, segment))
    assert "several PET series" in skip_of(*datasets, *pet(SUV[:2], SPACING_MM, **shared), segment).reason


@pytest.mark.parametrize("counted", [True, False], ids=["with NumberOfSlices", "without"])
@pytest.mark.parametrize(
    ("here", "reason"),
    [
        ([], "have not arrived"),
        ([*range(20), *range(21, 40)], "1 of the slices on which it was drawn"),
        ([*range(12), *range(13, 40)], "between 44.0 and 52.0 mm"),
        ([*range(9), *range(10, 40)], "between 32.0 and 40.0 mm"),
        (range(0, 40, 2), "slices on which it was drawn"),
    ],
)
def test_a_lesion_waits_for_a_missing_slice(here, reason, counted):
    datasets, segment = fresh()
    if not counted:
        datasets = [changed(each, NumberOfSlices=None, ImageIndex=None) for each in datasets]
    skipped = skip_of(*(datasets[index] for index in here), segment)
    assert skipped.kind is SkipKind.WAITING and reason in skipped.reason
    assert skipped.missing_series == (datasets[0].SeriesInstanceUID,)


def test_an_uncounted_series_is_awaited_while_the_seg_lists_more_of_it():
    datasets, segment = fresh()
    datasets = [changed(each, NumberOfSlices=None, ImageIndex=None) for each in datasets]
    segment.ReferencedSeriesSequence[0].ReferencedInstanceSequence = [
        item(ReferencedSOPClassUID=each.SOPClassUID, ReferencedSOPInstanceUID=each.SOPInstanceUID)
        for each in datasets
    ]
    assert "beyond 96.0 mm" in skip_of(*datasets[:25], segment).reason
    assert_is_the_lesion(view_of(*datasets[:32], segment))


def test_whatever_has_arrived_a_lesion_waits_or_is_final():
    datasets, slices, segment = series()
    steps = np.diag(SPACING_MM)[:, ::-1]
    unreferenced = instance(
        seg_on_grid(segment, LESION, np.array(datasets[0].ImagePositionPatient), steps, range(18, 23))
    )
    orders = [range(40), range(39, -1, -1), [*range(0, 40, 2), *range(1, 40, 2)], [0, 39, *range(1, 39)]]
    for order in (*orders, np.random.default_rng(0).permutation(40)):
        for count in range(1, 41):
            study = read(*(slices[index] for index in order[:count]), unreferenced)
            if set(range(40)[NEEDED]) <= set(order[:count]):
                assert_is_the_lesion(study.nodules[0].views[0])
            else:
                assert [skipped.kind for skipped in study.skipped] == [SkipKind.WAITING]


def test_a_lesion_at_the_end_of_the_scan_is_ready_and_one_that_waits_blocks_no_other():
    datasets, slices, _ = series()
    segment = dicom.segmentation(
        datasets, dicom.Segment(np.roll(LESION, -18, axis=0), "Nodule 1"), dicom.Segment(LESION, "Nodule 2")
    )
    study = read(*slices[:16], segment)
    assert [nodule.label for nodule in study.nodules] == ["Nodule 1"]
    assert "end of the scan" in study.nodules[0].views[0].notes[0]
    assert [(each.label, each.kind, len(each.missing_instances)) for each in study.skipped] == [
        ("Nodule 2", SkipKind.WAITING, 5)
    ]


def test_two_slices_at_one_position_are_refused():
    datasets, segment = fresh()
    twin = changed(copy.deepcopy(datasets[15]), SOPInstanceUID=dicom.new_uid())
    skipped = skip_of(*datasets, twin, segment)
    assert (skipped.kind, skipped.reason) == (SkipKind.REFUSED, "two PET slices lie at one position, 60.0 mm")


def test_a_gap_in_a_series_that_is_all_here_is_refused():
    datasets, segment = fresh()
    skipped = skip_of(*(changed(each, NumberOfSlices=39) for each in datasets[:12] + datasets[13:]), segment)
    assert skipped.kind is SkipKind.REFUSED and "between 44.0 and 52.0 mm" in skipped.reason


def test_each_bed_has_its_own_slope_and_decay():
    datasets, segment = fresh()
    for index, each in enumerate(datasets):
        delay_s = 300 * (index >= 20)
        changed(
            each, DecayCorrection="NONE", ActualFrameDuration=1, AcquisitionTime=f"11{delay_s // 60:02}00"
        )
        changed(
            each.RadiopharmaceuticalInformationSequence[0], RadiopharmaceuticalStartDateTime="20250101100000"
        )
        each.RescaleSlope = f"{each.RescaleSlope * 0.5 ** (delay_s / 6586.2):.9f}"
    assert_is_the_lesion(view_of(*datasets, segment))


def test_an_enhanced_pet_is_read_frame_by_frame():
    datasets, segment = fresh()
    first = datasets[0]
    shared = item(
        PixelMeasuresSequence=[item(PixelSpacing=first.PixelSpacing, SliceThickness=4)],
        PlaneOrientationSequence=[item(ImageOrientationPatient=first.ImageOrientationPatient)],
        PixelValueTransformationSequence=[item(RescaleSlope=first.RescaleSlope, RescaleIntercept=0)],
        RealWorldValueMappingSequence=[item(MeasurementUnitsCodeSequence=[item(CodeValue="Bq/ml")])],
    )
    frames = [
        item(PlanePositionSequence=[item(ImagePositionPatient=each.ImagePositionPatient)])
        for each in datasets
    ]
    whole = changed(
        copy.deepcopy(first),
        SOPClassUID=EnhancedPETImageStorage,
        SOPInstanceUID=dicom.new_uid(),
        NumberOfFrames=40,
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=frames[::-1],
        PixelData=b"".join(each.PixelData for each in datasets[::-1]),
        DecayCorrectionDateTime=first.SeriesDate + first.SeriesTime,
        **dict.fromkeys(["Units", "DecayCorrection", "RescaleSlope", "ImagePositionPatient", "PixelSpacing"]),
    )
    view = view_of(whole, segment)
    assert_is_the_lesion(view)
    assert view.frame == 40 - LESION.sum(axis=(1, 2)).argmax()


def test_a_structure_keeps_its_holes():
    datasets, slices, _ = series()
    contours = [square(datasets[0], 20, 2, 10), square(datasets[0], 20, 4, 6), square(datasets[0], 21, 2, 10)]
    view = view_of(*slices, rtstruct(datasets, contours))
    assert sorted(view.mask.sum(axis=(1, 2)))[-3:] == [0, 60, 64]
    assert (view.segmentation, view.segment_number) == (None, 7)


@pytest.mark.parametrize("planes", [np.arange(18.6, 22.5, 0.25), [19.4, 21.4]], ids=["finer", "coarser"])
def test_a_structure_on_other_planes_keeps_its_volume(planes):
    datasets, slices, _ = series()
    view = view_of(*slices, rtstruct(datasets, [square(datasets[0], plane, 2, 10) for plane in planes]))
    assert view.mask.sum() == 4 * 64


def test_drawings_on_several_slices_make_one_volume():
    datasets, slices, _ = series()
    shared = {"form": Form.BOX, "tracking_uid": "1.5", "codes": (THYROID_NODULE,)}
    on_image = Drawing(
        key="a", points=((2, 2), (10, 10)), sop_instance_uid=datasets[20].SOPInstanceUID, **shared
    )
    in_patient = Drawing(
        key="b",
        points=tuple(square(datasets[0], 21, 2, 10)),
        frame_of_reference_uid=datasets[0].FrameOfReferenceUID,
        **shared,
    )
    assert "one slice" in view_of(*slices, drawings=[on_image]).notes[0]
    view = view_of(*slices, drawings=[on_image, in_patient])
    assert view.pixels[view.mask] == pytest.approx(SUV[20:22, 2:10, 2:10].ravel(), abs=1e-3)


def test_the_threshold_region_grows_from_the_segment_and_cannot_leak():
    suv, seed = np.ones(SHAPE), np.zeros(SHAPE, bool)
    suv[:, 5:8, 5:8] = 3  # a bright track down the whole neck
    suv[20, 5:8, 9] = 9  # near, but not joined
    seed[20, 6, 3:7] = True
    datasets = pet(suv, SPACING_MM)
    view = view_of(*datasets, seg(datasets, seed))
    near = ndimage.distance_transform_edt(~view.mask, sampling=SPACING_MM) <= GROWTH_MM
    assert np.array_equal(threshold_region(view), near & np.isclose(view.pixels, 3, atol=0.01))
    assert not threshold_region(view, suv=3.5).any()


def test_the_threshold_regions_of_real_lesions_are_what_scipy_finds(head_and_neck):
    for nodule in head_and_neck[1].nodules[:3]:
        view = nodule.views[0]
        view = dataclasses.replace(
            view, pixels=view.pixels[:, 40:110, 50:120], mask=view.mask[:, 40:110, 50:120]
        )
        allowed = (ndimage.distance_transform_edt(~view.mask, sampling=view.spacing_mm) <= GROWTH_MM) & (
            view.pixels >= 2.5
        )
        assert np.array_equal(
            threshold_region(view), ndimage.binary_propagation(view.mask & allowed, mask=allowed)
        )

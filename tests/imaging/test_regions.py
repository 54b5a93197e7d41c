import copy
import zipfile

import highdicom as hd
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from tests.support.imaging import (
    SHAPE,
    changed,
    clip,
    image,
    oval,
    read,
    seg,
    seg_on_grid,
    skip_of,
    speckle,
    view_of,
)  # fmt: skip
from tests.support.outside import data
from thyrad.codes import THYROID_NODULE
from thyrad.drawings import Drawing
from thyrad.imaging import Instance, shapes
from thyrad.imaging.geometry import Grid
from thyrad.imaging.regions.resample import Sheet, voxelise
from thyrad.imaging.regions.seg import read_seg
from thyrad.measurements import Quantity
from thyrad.study import SkipKind
from thyrad.views import Form
from thyrad_service.demo import dicom


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("segs")
    zipfile.ZipFile(data("seg-samples.zip")).extractall(folder)
    return folder


def on_grid_of(reference, region):
    directions = np.reshape(reference.GetDirection(), (3, 3)).T[::-1]
    column_mm, row_mm, step_mm = reference.GetSpacing()
    grid = Grid(np.array(reference.GetOrigin()), directions, (row_mm, column_mm))
    sheets = [Sheet(bitmap, bitmap.grid) for bitmap in region.pieces()]
    return voxelise(sheets, grid, step_mm, reference.GetSize()[::-1])


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("dcmqi/liver.dcm", "dcmqi/liver_seg.nrrd"),
        ("dcmqi/23x38x3/seg/label.seg", "dcmqi/23x38x3/nrrd/label.nrrd"),
        ("dcmqi/24x38x3/seg/label.seg", "dcmqi/24x38x3/nrrd/label.nrrd"),
        ("dcmqi/sparse-labelmap-noppv.dcm", "dcmqi/sparse_labelmap_noppv_seg.nrrd"),
        ("dcmqi/sparse-labelmap-ppv5.dcm", "dcmqi/sparse_labelmap_ppv5_seg.nrrd"),
        *((f"pydicom-data/liver_{way}.dcm", "dcmqi/liver_seg.nrrd") for way in ("deflate", "j2k", "rle")),
    ],
)
def test_masks_equal_dcmqis_references(samples, name, reference):
    (region,) = read_seg(Instance.read(samples / name))
    reference = sitk.ReadImage(samples / reference)
    assert np.array_equal(on_grid_of(reference, region), sitk.GetArrayFromImage(reference) == 1)


def test_overlapping_segments_equal_dcmqis_references(samples):
    references = [sitk.ReadImage(samples / f"dcmqi/partial_overlaps-{number}.nrrd") for number in (1, 2, 3)]
    layers = [sitk.GetArrayFromImage(reference) for reference in references]
    expected = {(layer == value).tobytes() for layer in layers for value in np.unique(layer)[1:]}
    regions = read_seg(Instance.read(samples / "dcmqi/partial_overlaps.dcm"))
    assert {on_grid_of(references[0], region).tobytes() for region in regions} == expected
    assert len(expected) == 5


@pytest.mark.parametrize("way", ["_deflate", "_j2k", "_rle"])
def test_one_bit_frames_that_end_inside_a_byte_decode_in_every_syntax(samples, way):
    plain, packed = (
        Instance.read(samples / f"pydicom-data/liver_nonbyte_aligned{end}.dcm") for end in ("", way)
    )
    for bitmap, frame in zip(read_seg(packed)[0].pieces(), plain.dataset().pixel_array, strict=True):
        assert np.array_equal(bitmap.cropped, frame[bitmap.box]) and bitmap.cropped.sum() == frame.sum()


def test_highdicoms_samples_hold_the_pixels_that_pydicom_finds(samples):
    paths = sorted(samples.glob("highdicom/seg_*"))
    assert len(paths) == 7
    for path in paths:
        dataset = Instance.read(path).dataset()
        least = dataset.get("MaximumFractionalValue", 1) / 2
        ours = sum(
            bitmap.cropped.sum() for region in read_seg(Instance.read(path)) for bitmap in region.pieces()
        )
        assert ours == np.count_nonzero(dataset.pixel_array >= least)


def test_an_ultrasound_seg_written_by_highdicom_is_read():
    picture, nodule = image(), hd.sr.CodedConcept("237495005", "SCT", "Thyroid nodule")
    descriptions = [hd.seg.SegmentDescription(n, f"Nodule {n}", nodule, nodule, "MANUAL") for n in (1, 2)]
    masks = np.stack([oval(), oval((50, 70))], axis=-1)
    segment = hd.seg.Segmentation(
        [picture], masks[np.newaxis], "BINARY", descriptions, hd.UID(), 2, hd.UID(), 1, "m", "m", "1", "1"
    )
    found = [nodule.views[0].mask for nodule in read(picture, segment).nodules]
    assert np.array_equal(np.stack(found, axis=-1), masks)


def test_a_liver_seg_is_not_a_nodule_and_waits_for_nothing(samples):
    skipped = skip_of(Instance.read(samples / "dcmqi/liver.dcm"))
    assert (skipped.kind, skipped.label) == (SkipKind.NOT_A_NODULE, "Liver")


def test_a_seg_waits_for_its_image_and_names_it():
    picture = image()
    skipped = skip_of(seg(picture), image())
    assert (skipped.kind, skipped.reason) == (SkipKind.WAITING, "its image has not arrived")
    assert skipped.missing_instances == (picture.SOPInstanceUID,)
    assert skipped.missing_series == (picture.SeriesInstanceUID,)


def test_an_empty_segment_is_refused_and_its_neighbour_is_read():
    picture = image()
    segment = dicom.segmentation(
        picture, dicom.Segment(np.zeros(SHAPE, bool)), dicom.Segment(oval(), "Nodule 2")
    )
    study = read(picture, segment)
    assert [(s.kind, s.reason) for s in study.skipped] == [
        (SkipKind.REFUSED, "it is empty: it marks no pixels")
    ]
    assert np.array_equal(study.nodules[0].views[0].mask, oval())


def test_descriptive_tags_may_be_missing():
    picture = image()
    segment = changed(seg(picture), SegmentationType=None, DimensionIndexSequence=None, ContentDate=None)
    changed(segment.SegmentSequence[0], SegmentLabel=None, SegmentedPropertyTypeCodeSequence=None)
    changed(segment, SharedFunctionalGroupsSequence=None, PerFrameFunctionalGroupsSequence=None)
    assert np.array_equal(view_of(picture, segment).mask, oval())


def unreferenced(segment):
    for group in segment.PerFrameFunctionalGroupsSequence:
        del group.DerivationImageSequence
    return segment


def test_a_seg_that_could_be_on_two_images_or_frames_is_refused():
    first, second, film = image(), image(), clip([speckle()] * 3)
    either = unreferenced(seg(first))
    either.ReferencedSeriesSequence.append(seg(second).ReferencedSeriesSequence[0])
    assert "which of several images" in skip_of(first, second, either).reason
    assert "which frame" in skip_of(film, unreferenced(seg(film))).reason
    assert "frame 9" in skip_of(film, seg(film, frame=9)).reason
    nowhere = changed(unreferenced(seg(first)), ReferencedSeriesSequence=None)
    assert "neither an image nor a frame of reference" in skip_of(first, nowhere).reason


def test_a_cropped_or_flipped_seg_on_an_image_without_geometry_is_refused():
    picture = image()
    small = seg(changed(copy.deepcopy(picture), Rows=60, Columns=80), oval((30, 40), shape=(60, 80)))
    assert "60 by 80 pixels and its image 120 by 160" in skip_of(picture, small).reason
    flipped = seg(picture)
    flipped.SharedFunctionalGroupsSequence[0].PlaneOrientationSequence[0].ImageOrientationPatient = [
        -1,
        0,
        0,
        0,
        1,
        0,
    ]
    assert "flipped" in skip_of(picture, flipped).reason


def test_a_cropped_and_flipped_seg_is_placed_on_an_image_with_geometry():
    geometry = {
        "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
        "PixelSpacing": [0.1, 0.1],
        "FrameOfReferenceUID": "1.7",
    }
    picture, elsewhere = (image(ImagePositionPatient=[0, 0, z], **geometry) for z in (0, 5))
    mask = oval() | oval((50, 100), (9, 9))
    part = mask[np.newaxis, 30:90, 50:120][:, ::-1]
    segment = seg_on_grid(seg(picture), part, np.array([5, 8.9, 0]), [(0, 0, 1), (0, -0.1, 0), (0.1, 0, 0)])
    view = view_of(picture, elsewhere, segment)
    assert view.image.sop_instance_uid == picture.SOPInstanceUID
    assert np.array_equal(view.mask, mask)


def test_a_segment_on_two_images_is_one_nodule_that_waits_for_both():
    pictures = [image(), image(spacing_mm=0.2)]
    segment = seg(pictures, np.stack([oval(), oval()]), label="Segment 1")
    assert skip_of(pictures[0], segment).missing_instances == (pictures[1].SOPInstanceUID,)
    (nodule,) = read(*pictures, segment).nodules
    assert sorted(view.measurements[Quantity.MAX_DIAMETER_MM] for view in nodule.views) == [5.1, 10.2]


def test_of_several_frames_of_a_clip_the_largest_is_taken():
    film = clip([speckle(seed=seed) for seed in range(3)])
    segment = seg([film] * 3, np.stack([oval(radii=(5, 5)), oval(), oval(radii=(9, 9))]))
    for number, group in enumerate(segment.PerFrameFunctionalGroupsSequence, 1):
        group.DerivationImageSequence[0].SourceImageSequence[0].ReferencedFrameNumber = number
    assert view_of(film, segment).frame == 2


def drawing(picture, form, points):
    return Drawing(
        key="d", form=form, points=points, sop_instance_uid=picture.SOPInstanceUID, codes=(THYROID_NODULE,)
    )


@pytest.mark.parametrize(
    ("form", "points", "long_mm", "short_mm", "pixels"),
    [
        (Form.BOX, ((100, 70), (20, 10)), 8, 6, 4800),
        (Form.BOX, ((20, 10), (100, 10), (20, 70), (100, 70)), 8, 6, 4800),
        (Form.BOX, ((40, 10), (120, 70), (96, 102), (16, 42)), 10, 4, 4000),
        (Form.ELLIPSE, ((40, 30), (120, 90), (92, 44), (68, 76)), 10, 4, np.pi * 1000),
        (Form.OUTLINE, ((20, 10), (100, 10), (20, 70), (20, 10)), 10, 4.8, 2400),
    ],
)
def test_a_drawing_is_measured_on_its_own_points(form, points, long_mm, short_mm, pixels):
    picture = image()
    view = view_of(picture, drawings=[drawing(picture, form, points)])
    assert (view.form, view.outline[0]) == (form, view.outline[-1])
    assert view.measurements[Quantity.MAX_DIAMETER_MM] == pytest.approx(long_mm)
    assert view.measurements[Quantity.SHORT_AXIS_MM] == pytest.approx(short_mm)
    assert view.mask.sum() == pytest.approx(pixels, rel=0.01)


@pytest.mark.parametrize(
    ("form", "points", "reason"),
    [
        (Form.OUTLINE, ((1, 1), (9, 9)), "2 points do not make"),
        (Form.OUTLINE, (), "pairs"),
        (Form.BOX, ((1, 1), (float("nan"), 9)), "not a number"),
        (Form.BOX, ((500, 500), (600, 600)), "covers no pixel"),
        (Form.BOX, ((5, 5), (5, 60)), "covers no pixel"),
    ],
)
def test_a_drawing_that_marks_nothing_is_refused(form, points, reason):
    picture = image()
    assert reason in skip_of(picture, drawings=[drawing(picture, form, points)]).reason


@given(arrays(bool, (9, 11)).filter(np.any))
def test_filling_a_masks_outlines_gives_back_its_pieces(mask):
    outlines = shapes.outlines(mask)
    assert len(outlines) == ndimage.label(mask, np.ones((3, 3)))[1]
    filled = np.logical_or.reduce([shapes.fill(outline, mask.shape) for outline in outlines])
    assert np.array_equal(filled, ndimage.binary_fill_holes(mask))


@given(st.integers(0, 2**32))
def test_polygons_fill_as_scikit_image_fills_them(seed):
    draw = pytest.importorskip("skimage.draw")
    polygon = np.random.default_rng(seed).uniform(-10, 40, (7, 2))
    assert np.array_equal(shapes.fill(polygon, (25, 30)), draw.polygon2mask((25, 30), polygon[:, ::-1] - 0.5))


@pytest.mark.parametrize("seed", range(4))
def test_the_largest_diameter_is_pyradiomics(seed):
    shape2d = pytest.importorskip("radiomics.shape2D")
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(400, 500)), 6)
    pieces = ndimage.label(oval((200, 250), (90, 160), field.shape) | (field > 0.06))[0]
    mask = pieces == pieces[200, 250]
    picture = image(speckle(mask.shape), spacing_mm=(0.12, 0.08))
    theirs = sitk.GetImageFromArray(mask.astype(np.uint8))
    theirs.SetSpacing((0.08, 0.12))
    expected = shape2d.RadiomicsShape2D(theirs, theirs).getMaximumDiameterFeatureValue()
    assert view_of(picture, seg(picture, mask)).measurements[Quantity.MAX_DIAMETER_MM] == pytest.approx(
        expected, rel=1e-4
    )

import csv

import imagecodecs
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom.pixels import apply_color_lut, convert_color_space

from tests.support.imaging import (
    changed,
    clip,
    compressed,
    image,
    instance,
    item,
    oval,
    read,
    region,
    seg,
    speckle,
    transcoded,
    view_of,
)  # fmt: skip
from tests.support.outside import data
from thyrad.codes import THYROID_NODULE
from thyrad.drawings import Drawing
from thyrad.imaging import Instance, frame_image
from thyrad.measurements import Quantity
from thyrad.views import Form, ViewKind

BMODE, DOPPLER, CONTRAST, ELASTOGRAPHY, _ = ViewKind

# A place in each picture, what is shown there, and the millimetres per pixel or why there are none.
SCANNERS = {
    "acme_palette_rle_cine10": ((200, 300), DOPPLER, "no calibration"),
    "esaote_6100_ybr422_uncompressed": ((200, 450), BMODE, 0.0616),
    "ge_logiq700_j2k_lossless_ybr_rct": ((220, 230), DOPPLER, "no calibration"),
    "ge_logiq700_j2k_lossy_ybr_ict": ((220, 230), DOPPLER, "no calibration"),
    "ge_logiq700_rgb": ((220, 230), DOPPLER, "no calibration"),
    "ge_logiq700_rgb_planar_bigendian": ((230, 320), DOPPLER, "no calibration"),
    "philips_cx50_palette": ((120, 430), BMODE, 0.26229),
    "philips_cx50_palette_rle_2frame": ((300, 480), BMODE, 0.26229),
    "philips_cx50_palette_rle_3regions": ((150, 460), BMODE, 0.33054),
    "philips_epiq7c_mono_jpeg_lossless": ((400, 600), BMODE, 0.25477),
    "philips_iu22_mono_jpegls": ((400, 600), BMODE, "no calibration"),
    "sonosite_turbo_jpeg_ybr422_cine30_rescaled": ((120, 170), BMODE, "resized"),
}


def scanner(name):
    return Instance.read(data(f"ultrasound/{name}.dcm"))


def drawn(picture, form, *points):
    uid = picture.sop_instance_uid
    drawing = Drawing(
        key="d", form=form, points=points, sop_instance_uid=uid, frame=1, codes=(THYROID_NODULE,)
    )
    return view_of(picture, drawings=[drawing])


def round_mark(picture, row, column):
    ends = (column - 40, row), (column + 40, row), (column, row - 30), (column, row + 30)
    return drawn(picture, Form.ELLIPSE, *ends)


def rgb(grey):
    return np.dstack([grey] * 3)


def tinted(grey, weights):
    return (grey[..., np.newaxis] * np.array(weights)).astype(np.uint8)


def kind(picture, mask=None, **segment):
    return view_of(picture, seg(picture, mask, **segment)).kind


def test_every_scanner_file_has_an_expectation():
    assert {path.stem for path in data("ultrasound").iterdir()} == set(SCANNERS)


@pytest.mark.parametrize("name", SCANNERS)
def test_scanner_files_give_their_mode_and_scale(name):
    place, expected, scale = SCANNERS[name]
    view = round_mark(scanner(name), *place)
    assert view.kind is expected
    if isinstance(scale, str):
        assert (view.spacing_mm, view.measurements) == (None, {})
        assert scale in view.notes[0]
    else:
        assert view.measurements[Quantity.MAX_DIAMETER_MM] == pytest.approx(80 * scale, rel=1e-4)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", SCANNERS)
def test_scanner_files_look_as_pydicom_shows_them(name, tmp_path):
    picture = scanner(name)
    dataset = picture.dataset()
    if "jpeg_lossless" in name:  # for which pydicom has no decoder here
        dataset = instance(transcoded(dataset, tmp_path, "dcmdjpeg")).dataset()
    theirs = pydicom.pixels.pixel_array(dataset, index=picture.frames - 1)
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        theirs = apply_color_lut(theirs, dataset) >> 8
    ours = frame_image(picture, picture.frames)
    assert np.abs(ours.astype(int) - theirs).max() <= 1


def test_the_cx50s_calipers_measure_what_the_scanner_printed():
    picture = scanner("philips_cx50_palette")
    bright = frame_image(picture)[280:312, 450:510].min(axis=2) > 200
    arms = [np.roll(bright, step, axis) for step in (-4, 4) for axis in (0, 1)]
    crossings = np.argwhere(np.logical_and.reduce([bright, *arms])) + np.array([280.5, 450.5])
    (r0, c0), (r1, c1) = crossings.reshape(2, 4, 2).mean(axis=1)  # each is two pixels square
    middle = np.array([c0 + c1, r0 + r1]) / 2
    across = np.array([r0 - r1, c1 - c0]) / 4
    view = drawn(picture, Form.ELLIPSE, (c0, r0), (c1, r1), tuple(middle + across), tuple(middle - across))
    assert view.measurements[Quantity.MAX_DIAMETER_MM] == pytest.approx(10.6, abs=0.15)


def test_one_picture_in_two_encodings_gives_one_view():
    plain, packed = (
        round_mark(scanner(f"ge_logiq700_{n}"), 220, 230) for n in ("rgb", "j2k_lossless_ybr_rct")
    )
    assert np.array_equal(plain.pixels, packed.pixels)
    assert np.array_equal(plain.rgb, packed.rgb)


def grey_stored_as(way):
    grey = speckle()
    colour = image(rgb(grey))
    table = (np.arange(256)[::-1] * 257).astype("<u2").tobytes()
    neutral = np.full_like(grey, 128)
    pairs = np.stack([grey[:, ::2], grey[:, 1::2], neutral[:, ::2], neutral[:, ::2]], axis=2)
    match way:
        case "RGB":
            return colour
        case "planar":
            return changed(colour, PlanarConfiguration=1, PixelData=grey.tobytes() * 3)
        case "YBR_FULL":
            return changed(
                colour, PhotometricInterpretation=way, PixelData=np.dstack([grey, neutral, neutral]).tobytes()
            )
        case "YBR_FULL_422":
            return changed(colour, PhotometricInterpretation=way, PixelData=pairs.tobytes())
        case "MONOCHROME1":
            return image(255 - grey, PhotometricInterpretation=way)
        case "16 bits":
            deep = (grey.astype("<u2") * 257).tobytes()
            return image(BitsAllocated=16, BitsStored=16, HighBit=15, PixelData=deep)
        case "PALETTE COLOR":
            made = image(255 - grey, PhotometricInterpretation=way)
            for primary in ("Red", "Green", "Blue"):
                made.add_new(f"{primary}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
                made.add_new(f"{primary}PaletteColorLookupTableData", "OW", table)
            return made
        case "retired class":
            return image(SOPClassUID="1.2.840.10008.5.1.4.1.1.6")
        case "secondary capture":
            return image(SOPClassUID=pydicom.uid.SecondaryCaptureImageStorage)


@pytest.mark.parametrize(
    "way",
    ["RGB", "planar", "YBR_FULL", "YBR_FULL_422", "MONOCHROME1", "16 bits", "PALETTE COLOR", "retired class",
     "secondary capture"],
)  # fmt: skip
def test_grey_is_the_same_grey_however_it_is_stored(way):
    picture = grey_stored_as(way)
    view = view_of(picture, seg(picture))
    assert (view.kind, view.rgb) == (BMODE, None)
    assert np.array_equal(view.pixels, speckle())


def test_a_big_endian_palette_keeps_its_colours(tmp_path):
    original = scanner("philips_cx50_palette")
    swapped = transcoded(data("ultrasound/philips_cx50_palette.dcm").read_bytes(), tmp_path, "dcmconv", "+tb")
    assert np.array_equal(frame_image(instance(swapped)), frame_image(original))


@pytest.mark.parametrize(
    "options", [("+eb",), ("+eb", "+cr"), ("+eb", "+n1"), ("+ee",), ("+e1",)], ids=" ".join
)
@pytest.mark.parametrize("stored", ["RGB", "YBR_FULL"])
def test_colour_is_converted_exactly_once(tmp_path, stored, options):
    colours = np.full((32, 32, 3), (200, 60, 30), np.uint8)
    picture = image(convert_color_space(colours, "RGB", stored), PhotometricInterpretation=stored)
    shown = frame_image(instance(transcoded(picture, tmp_path, "dcmcjpeg", *options)))
    assert np.abs(shown.astype(int) - colours).max() <= 3


ADOBE_YCBCR = b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0\1"


@pytest.mark.parametrize(
    ("stated", "marker"), [("RGB", None), ("YBR_FULL_422", ADOBE_YCBCR), ("YBR_FULL_422", b"")]
)
def test_a_jpeg_keeps_its_colours_whatever_its_markers_and_header_say(stated, marker):
    colours = np.full((32, 32, 3), (200, 60, 30), np.uint8)
    jpeg = imagecodecs.jpeg8_encode(colours, level=95)
    jpeg = jpeg if marker is None else jpeg[:2] + marker + jpeg[20:]  # in place of the JFIF marker
    picture = compressed(
        image(colours, PhotometricInterpretation=stated), pydicom.uid.JPEGBaseline8Bit, [jpeg]
    )
    assert np.abs(frame_image(instance(picture)).astype(int) - colours).max() <= 3


def test_twelve_bit_jpeg_and_htj2k_are_decoded():
    grey = speckle()
    deep = image(BitsAllocated=16, BitsStored=12, HighBit=11)
    jpeg = imagecodecs.jpeg8_encode(grey.astype(np.uint16) * 16, level=100, bitspersample=12)
    shown = frame_image(instance(compressed(deep, pydicom.uid.JPEGExtended12Bit, [jpeg])))
    assert np.abs(shown.astype(int) - grey).max() <= 1
    fast = compressed(image(), pydicom.uid.HTJ2KLossless, [imagecodecs.htj2k_encode(grey, reversible=True)])
    assert np.array_equal(frame_image(instance(fast)), grey)


@pytest.mark.parametrize(
    ("regions", "expected"),
    [
        ([region(0, 0, 0, 0, 0), region(0, 0, 159, 119, 0.2)], 0.2),
        ([region(0, 0, 159, 119, 0.5, PhysicalUnitsXDirection=0), region(9, 9, 159, 119, 0.2)], 0.2),
        ([region(0, 0, 159, 119, 0.5, RegionSpatialFormat=3), region(0, 0, 159, 119, 0.2)], 0.2),
        ([region(0, 0, 49, 119, 0.3), region(50, 0, 159, 119, 0.2)], 0.2),
        ([region(0, 0, 159, 119, 0.4), region(40, 30, 120, 90, 0.2)], 0.2),
        ([region(0, 0, 160, 120, 0.2)], 0.2),
        ([region(0, 0, 159, 119, 0.2, RegionSpatialFormat=None)], 0.2),
        ([region(0, 0, 319, 239, 0.2)], "resized or cropped"),
        ([region(0, 0, 110, 110, 0.2), region(111, 0, 220, 110, 0.2)], "resized or cropped"),
        ([region(0, 0, 79, 119, 0.3), region(80, 0, 159, 119, 0.2)], "within one"),
        ([region(0, 0, 159, 119, 0.3), region(0, 0, 159, 119, 0.2)], "different scales"),
        ([region(0, 0, 159, 119, 0)], "no calibration"),
        ([], "no calibration"),
    ],
)
def test_the_scale_is_that_of_the_region_that_holds_the_nodule(regions, expected):
    picture = image(SequenceOfUltrasoundRegions=regions)
    view = view_of(picture, seg(picture))
    if isinstance(expected, str):
        assert (view.spacing_mm, view.measurements) == (None, {})
        assert view.notes[0].startswith("No millimetres") and expected in view.notes[0]
    else:
        assert view.spacing_mm == pytest.approx((expected, expected))


@pytest.mark.parametrize(("stated", "expected"), [([0.2, 0.1], (0.2, 0.1)), ([1, 1], None)])
def test_pixel_spacing_calibrates_an_image_without_regions_unless_it_is_a_placeholder(stated, expected):
    picture = image(spacing_mm=None, PixelSpacing=stated)
    assert view_of(picture, seg(picture)).spacing_mm == expected


def test_sizes_follow_each_axis_own_spacing():
    picture = image(spacing_mm=(0.4, 0.1))
    sizes = view_of(picture, seg(picture)).measurements
    assert sizes == {
        Quantity.MAX_DIAMETER_MM: pytest.approx(31 * 0.4),
        Quantity.SHORT_AXIS_MM: pytest.approx(51 * 0.1),
        Quantity.HEIGHT_MM: pytest.approx(31 * 0.4),
        Quantity.WIDTH_MM: pytest.approx(51 * 0.1),
        Quantity.AREA_MM2: pytest.approx(np.pi * 6 * 2.5, rel=0.01),
    }


def test_a_rectangular_segment_is_a_box_and_gives_its_longer_side():
    picture, mask = image(), np.zeros((120, 160), bool)
    mask[10:80, 20:120] = True
    view = view_of(picture, seg(picture, mask))
    assert view.form is Form.BOX
    assert (view.measurements[Quantity.MAX_DIAMETER_MM], view.measurements[Quantity.SHORT_AXIS_MM]) == (10, 7)
    assert view.outline == ((20, 10), (120, 10), (120, 80), (20, 80), (20, 10))


def test_a_stray_pixel_is_left_out_but_a_split_nodule_is_whole():
    picture, split = image(), oval()
    split[:, 78:82] = False
    stray = split.copy()
    stray[3, 3] = True
    view = view_of(picture, seg(picture, stray))
    assert np.array_equal(view.mask, split)
    assert view.measurements[Quantity.MAX_DIAMETER_MM] == 5.1
    assert "left out" in view.notes[0]


def dual(picture):
    return changed(picture, SequenceOfUltrasoundRegions=[region(0, 0, 159, 119), region(160, 0, 319, 119)])


def test_one_segment_in_both_panes_is_two_views():
    picture = dual(image(speckle((120, 320))))
    (nodule,) = read(picture, seg(picture, np.hstack([oval(), oval(radii=(15, 40))]))).nodules
    assert [view.measurements[Quantity.MAX_DIAMETER_MM] for view in nodule.views] == [5.1, 8.1]
    assert len({view.key for view in nodule.views}) == 2


def with_calipers(colour, thickness=2):
    picture = rgb(speckle())
    for row, column in ((60, 55), (60, 105), (45, 80), (75, 80)):
        picture[row - 7 : row + 7, column : column + thickness] = colour
        picture[row : row + thickness, column - 7 : column + 7] = colour
    picture[60, 55:105:3] = colour
    return picture


def with_flow(grey=None):
    picture = rgb(speckle()) if grey is None else grey
    picture[oval((55, 70), (4, 6))] = (220, 20, 10)
    picture[oval((68, 95), (4, 5))] = (10, 60, 230)
    return picture


def with_elastogram():
    picture = rgb(speckle()).astype(float)
    picture[20:100, 30:130] = 0.5 * picture[20:100, 30:130] + 0.5 * np.linspace(
        (0, 0, 255), (0, 255, 90), 100
    )
    return picture.astype(np.uint8)


@pytest.mark.parametrize("colour", [(255, 255, 0), (0, 255, 0), (0, 200, 255), (255, 0, 0), (0, 0, 255)])
def test_coloured_calipers_leave_an_image_bmode_and_are_filled_in(tmp_path, colour):
    picture = image(with_calipers(colour, 3), UltrasoundColorDataPresent=1)
    view = view_of(picture, seg(picture))
    marked = np.ptp(view.rgb, axis=2) > 0
    assert view.kind is BMODE
    assert np.array_equal(view.pixels[~marked], speckle()[~marked])
    assert abs(view.pixels[marked].mean() - speckle().mean()) < 5
    lossy = transcoded(image(with_calipers(colour)), tmp_path, "dcmcjpeg", "+eb", "+q", "80", "+n1")
    assert round_mark(instance(lossy), 60, 80).kind is BMODE


@pytest.mark.parametrize(
    ("pixels", "attributes", "label", "expected"),
    [
        (with_flow(), {}, "Nodule 1", DOPPLER),
        (with_flow(), {}, "Nodule 1 B-mode", DOPPLER),
        (with_flow(tinted(speckle(), (1, 0.9, 0.7))), {}, "Nodule 1", DOPPLER),
        (speckle(), {"ImageType": ["ORIGINAL", "PRIMARY", "", "0011"]}, "Nodule 1", DOPPLER),
        (speckle(), {}, "Nodule 1 Doppler", DOPPLER),
        (with_elastogram(), {}, "Nodule 1", ELASTOGRAPHY),
        (with_flow(), {"SeriesDescription": "SWE"}, "Nodule 1", ELASTOGRAPHY),
        (speckle(), {"ImageComments": "Strain elastogram"}, "Nodule 1", ELASTOGRAPHY),
        (speckle(), {"SeriesDescription": "Thyroid with Doppler and elastography"}, "Nodule 1", BMODE),
        (speckle(), {"SeriesDescription": "Thyroid without contrast"}, "Nodule 1", BMODE),
        (speckle(), {"ContrastBolusAgent": "SonoVue"}, "Nodule 1", CONTRAST),
        (speckle(), {}, "Nodule 1 CEUS", CONTRAST),
        (speckle(), {"SeriesDescription": "CEUS"}, "Nodule 1", CONTRAST),
        (speckle(), {"ProtocolName": "Thyroid CEUS"}, "Nodule 1", BMODE),
        (tinted(speckle(), (1, 0.7, 0.3)), {}, "Nodule 1", CONTRAST),
        (tinted(speckle(), (1, 0.9, 0.7)), {}, "Nodule 1", BMODE),
        (tinted(speckle(), (0.7, 0.85, 1)), {}, "Nodule 1", BMODE),
    ],
)
def test_the_mode_comes_from_labels_headers_and_colour(pixels, attributes, label, expected):
    assert kind(image(pixels, **attributes), label=label) is expected


def test_real_calipers_are_not_taken_for_flow():
    with data("tn5000/index.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "val"][:150]
    coloured = 0
    for row in rows:
        pixels = np.array(Image.open(data("tn5000") / row["image"]).convert("RGB"))
        corners = [(int(row[f"x{end}"]), int(row[f"y{end}"])) for end in ("min", "max")]
        view = drawn(instance(image(pixels)), Form.BOX, *corners)
        changes = np.count_nonzero(view.pixels != Image.fromarray(pixels).convert("L"))
        assert view.kind is BMODE and changes < view.pixels.size / 50
        coloured += changes > 0
    assert coloured >= 4


def test_a_colour_box_with_no_flow_in_it_is_still_doppler():
    regions = [region(0, 0, 159, 119), region(40, 30, 120, 90, RegionDataType=2)]
    assert kind(image(SequenceOfUltrasoundRegions=regions)) is DOPPLER


def test_a_banner_is_not_flow():
    pixels = rgb(speckle())
    pixels[:20] = (38, 62, 120)
    assert kind(image(pixels, spacing_mm=None)) is BMODE


def test_the_plain_half_of_a_dual_doppler_display_is_bmode():
    picture = dual(
        image(np.hstack([rgb(speckle()), with_flow()]), ImageType=["ORIGINAL", "PRIMARY", "", "0011"])
    )
    blank = np.zeros((120, 160), bool)
    assert [kind(picture, np.hstack(halves)) for halves in ([oval(), blank], [blank, oval()])] == [
        BMODE,
        DOPPLER,
    ]


def test_the_readers_word_decides_the_mode():
    picture = image(tinted(speckle(), (1, 0.7, 0.3)))
    segment = seg(picture)
    assert view_of(picture, segment, view_kinds={f"{segment.SOPInstanceUID}:1": BMODE}).kind is BMODE


WASH = [0, 2, 20, 60, 100, 130, 140, 135, 120, 110, 100, 95]


def contrast_clip(weights=(1, 0.7, 0.3), levels=WASH, side=1, **attributes):
    enhancing = [tinted(np.where(oval(), level, level // 2), weights) for level in levels]
    frames = [np.hstack([rgb(speckle()), pane] if side else [pane, rgb(speckle())]) for pane in enhancing]
    return dual(clip(frames, **attributes))


def half(side):
    return np.roll(np.hstack([oval(), np.zeros((120, 160), bool)]), 160 * side, axis=1)


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize(
    ("weights", "attributes"),
    [((1, 0.7, 0.3), {}), ((1, 1, 1), {"ContrastBolusAgentSequence": [item(CodeMeaning="Microbubbles")]})],
    ids=["amber", "grey"],
)
def test_an_outline_is_carried_to_the_contrast_pane_at_its_peak(side, weights, attributes):
    picture = contrast_clip(weights, side=side, **attributes)
    (nodule,) = read(picture, seg(picture, half(1 - side), frame=2)).nodules
    plain, peak = nodule.views
    assert (plain.kind, plain.frame, peak.kind, peak.frame) == (BMODE, 2, CONTRAST, 7)
    assert np.array_equal(plain.pixels[plain.pane], speckle())
    assert np.array_equal(peak.mask, half(side))
    assert np.allclose(np.subtract(peak.outline, plain.outline), (160 if side else -160, 0))
    assert peak.measurements[Quantity.TIME_TO_PEAK_S] == 3
    assert peak.measurements[Quantity.PEAK_INTENSITY] == peak.pixels[peak.mask].mean()
    assert peak.measurements[Quantity.PEAK_INTENSITY] == pytest.approx(
        140 * np.dot(weights, (0.299, 0.587, 0.114)), abs=1
    )


def test_an_outline_on_the_black_first_frame_of_a_contrast_pane_is_not_bmode():
    picture = contrast_clip()
    view = view_of(picture, seg(picture, half(1)))
    assert (view.kind, view.frame) == (CONTRAST, 7)
    single = clip([tinted(np.full((120, 160), level), (1, 0.7, 0.3)) for level in WASH])
    assert kind(single) is CONTRAST


def test_a_flash_is_not_the_peak_and_uneven_frames_are_timed():
    levels = [*WASH[:9], 255, *WASH[10:]]
    picture = contrast_clip(levels=levels, FrameTime=None, FrameTimeVector=[0, 500, 500, *[1000] * 9])
    view = view_of(picture, seg(picture, half(1)))
    assert (view.frame, view.measurements[Quantity.TIME_TO_PEAK_S]) == (7, 5)


def test_a_clip_without_times_or_that_ends_early_says_so():
    picture = contrast_clip(levels=WASH[:5], FrameTime=None)
    view = view_of(picture, seg(picture, half(1)))
    assert Quantity.TIME_TO_PEAK_S not in view.measurements
    assert ["no Frame Time" in view.notes[0], "last frame" in view.notes[1]] == [True, True]


@pytest.mark.parametrize(
    "tool", [("dcmcrle",), ("dcmcjpeg", "+e1", "+fs", "4", "-ot"), ("dcmcjpls",)], ids=" ".join
)
def test_the_named_frame_of_a_compressed_clip_is_read(tmp_path, tool):
    picture = clip([speckle(seed=seed) for seed in range(4)])
    view = view_of(transcoded(picture, tmp_path, *tool), seg(picture, frame=3))
    assert view.frame == 3
    assert np.array_equal(view.pixels, speckle(seed=2))


def test_a_segs_nominal_pixels_of_one_millimetre_are_not_its_scale():
    picture = image(
        FrameOfReferenceUID="1.2.9",
        ImagePositionPatient=[0, 0, 0],
        ImageOrientationPatient=[1, 0, 0, 0, 1, 0],
        PixelSpacing=[0.5, 0.5],
    )
    segment = changed(seg(picture), FrameOfReferenceUID="1.2.9")
    assert np.array_equal(view_of(picture, segment).mask, oval())

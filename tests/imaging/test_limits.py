import copy
import io
import json
import os
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest
from PIL import Image
from pydicom import uid

from tests.support.imaging import (
    changed,
    clip,
    compressed,
    encoded,
    image,
    item,
    oval,
    pet,
    region,
    rtstruct,
    seg,
    speckle,
    square,
    transcoded,
)  # fmt: skip
from tests.support.outside import ROOT
from thyrad.imaging import limits
from thyrad_service.demo import dicom

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")

SMALL = (24, 32)
SPOT = oval((12, 10), (5, 6), SMALL)


def capped(job, folder, *options):
    command = [sys.executable, "-m", "tests.support.damage", job, folder, *options]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr[-3000:]
    return json.loads(result.stdout)


def save(folder, *objects):
    folder.mkdir(parents=True)
    for number, each in enumerate(objects):
        (folder / f"{number:03}.dcm").write_bytes(each if isinstance(each, bytes) else encoded(each))
    return folder


def coded(pixels, form):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, form, no_jp2=True)
    return file.getvalue()


def test_damaged_files_never_crash_or_hang_a_reader(tmp_path):
    studies, grey, colour = tmp_path / "studies", image(speckle(SMALL)), image(speckle((*SMALL, 3)))
    for name, tool in {
        "rle": ["dcmcrle"],
        "lossless": ["dcmcjpeg"],
        "ls": ["dcmcjpls"],
        "deflated": ["dcmconv", "+td"],
    }.items():
        save(
            studies / name,
            transcoded(colour, tmp_path, *tool),
            transcoded(seg(colour, SPOT), tmp_path, "dcmconv", "-e"),
        )
    save(
        studies / "implicit",
        *(transcoded(each, tmp_path, "dcmconv", "+ti") for each in (grey, seg(grey, SPOT))),
    )
    for syntax, form in ((uid.JPEGBaseline8Bit, "JPEG"), (uid.JPEG2000Lossless, "JPEG2000")):
        picture = compressed(copy.deepcopy(grey), syntax, [coded(speckle(SMALL), form)])
        save(studies / form, picture, seg(grey, SPOT))
    panes = [region(0, 0, 15, 23), region(16, 0, 31, 23)]
    film = clip([speckle((*SMALL, 3))] * 4, ContrastBolusAgent="SonoVue", SequenceOfUltrasoundRegions=panes)
    save(studies / "clip", film, seg(film, SPOT))
    slices = pet(np.ones((4, *SMALL)))
    save(studies / "pet", *slices, seg(slices, np.stack([SPOT] * 4)))
    save(
        studies / "rtstruct", *slices, rtstruct(slices, [square(slices[0], index, 2, 9) for index in (1, 2)])
    )

    outcomes = capped("mutations", studies, os.environ.get("THYRAD_TEST_MUTATIONS", "120"))

    assert min(outcomes[name] for name in ("read", "skipped", "rejected", "undigested")) > 20


def before_pixels(picture, inserted):
    whole = encoded(picture)
    at = whole.index(b"\xe0\x7f\x10\0")
    return whole[:at] + inserted + whole[at:]


def nested(depth):
    opening = struct.pack("<HH2sHI", 0x40, 0xA730, b"SQ", 0, 0xFFFFFFFF) + struct.pack(
        "<HHI", 0xFFFE, 0xE000, 0xFFFFFFFF
    )
    return (
        opening * depth
        + (struct.pack("<HHI", 0xFFFE, 0xE00D, 0) + struct.pack("<HHI", 0xFFFE, 0xE0DD, 0)) * depth
    )


def deflated_zeros(mebibytes):
    """A stream made of one block, repeated, which is quick to build."""
    packer = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    return (packer.compress(bytes(limits.MIB)) + packer.flush(zlib.Z_FULL_FLUSH)) * mebibytes + packer.flush()


def test_input_past_a_limit_is_refused_before_it_is_unpacked(tmp_path):
    def case(name, picture, segment=None):
        return save(tmp_path / name, picture, segment or seg(base, SPOT))

    def bent(**attributes):
        return changed(copy.deepcopy(base), **attributes)

    base = image(speckle(SMALL))
    os.truncate(case("object", base) / "000.dcm", limits.MAX_OBJECT_BYTES + 1)
    long_value = struct.pack("<HH2sHI", 0x41, 0x1001, b"OB", 0, limits.GIB)
    os.truncate(case("header", before_pixels(base, long_value)) / "000.dcm", 2 * limits.GIB)
    case("depth", before_pixels(base, nested(50_000)))
    case("elements", before_pixels(base, struct.pack("<HH2sH", 0x41, 0x1001, b"LO", 0) * 200_000))
    case("frame", bent(Rows=60_000, Columns=60_000))
    case("frames", bent(NumberOfFrames=10**9))
    vast = compressed(bent(Rows=4000, Columns=4000, NumberOfFrames=5000), uid.RLELossless, [b"00"])
    case("decoded", vast, seg(vast, np.ones((4000, 4000), bool)))
    label_map = changed(seg(base, SPOT), SegmentationType="LABELMAP", Rows=4000, Columns=4000)
    case("label map", base, changed(label_map, NumberOfFrames=100))
    case("views", base, dicom.segmentation(base, *[dicom.Segment(SPOT)] * (limits.MAX_VIEWS + 1)))
    jpeg = coded(speckle(SMALL), "JPEG").replace(
        struct.pack(">2H", *SMALL), struct.pack(">2H", 60_000, 60_000)
    )
    case("codestream", compressed(bent(), uid.JPEGBaseline8Bit, [jpeg]))
    case(
        "segments",
        base,
        changed(seg(base, SPOT), SegmentSequence=[item(SegmentNumber=n) for n in range(1001)]),
    )
    noise = image(speckle((600, 600)))
    case("outline", noise, seg(noise, speckle((600, 600)) % 2 > 0))
    meta = bent()
    meta.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    start = 144 + struct.unpack_from("<I", encoded(meta), 140)[0]
    case("deflated", encoded(meta)[:start] + deflated_zeros(2000))
    with zipfile.ZipFile(
        save(tmp_path / "zip") / "large.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=9
    ) as archive:
        archive.writestr("zeros.dcm", bytes(limits.MIB))
        archive.filelist *= 2000  # each entry of the directory points at the same bytes

    outcomes = capped("reasons", tmp_path)

    expected = {
        "object": "too many bytes in one object",
        "header": "too many bytes of header",
        "depth": "nested deeper than the limit",
        "elements": "side by side than the limit",
        "frame": "too many pixels in one frame",
        "frames": "too many frames",
        "decoded": "too many bytes of pixels once decoded",
        "label map": "too many pixels in the frames of one segment",
        "views": "too many views in one study",
        "codestream": "not of the size that the header states",
        "segments": "too many segments",
        "outline": "too many points in the outline",
        "deflated": "too many bytes in a deflated object",
        "zip": "too many bytes in the zip once unpacked",
    }
    assert {name: expected[name] in reasons[0] for name, reasons in outcomes.items()} == dict.fromkeys(
        expected, True
    )


def test_a_clip_larger_than_the_cap_on_memory_gives_its_peak(tmp_path):
    frames, shape = 1100, (1000, 1000)
    film = clip(np.zeros((1, *shape)), ContrastBolusAgent="SonoVue")
    changed(film, NumberOfFrames=frames, PixelData=b"")
    whole = encoded(film)[:-4] + struct.pack("<I", frames * shape[0] * shape[1])
    path = save(tmp_path / "clip", whole, seg(film, oval(shape=shape))) / "000.dcm"
    os.truncate(path, len(whole) + frames * shape[0] * shape[1])
    assert capped("reasons", tmp_path) == {"clip": ["contrast"]}

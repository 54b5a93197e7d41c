import json
import pickle
import zipfile

import numpy as np
import pydicom
import pytest

from tests.support.imaging import changed, encoded, image, instance, oval, pet, seg, speckle, transcoded
from tests.support.outside import data
from thyrad.errors import InputError
from thyrad.imaging import Instance, ObjectKind, content_digest, find_instances, frame_image, same_content


def assert_same_values(elements, dataset):
    assert set(elements.spans) == set(dataset.keys())
    for tag, keyword in ((tag, pydicom.datadict.keyword_for_tag(tag)) for tag in dataset.keys()):  # noqa: SIM118
        if not keyword:
            continue
        element = dataset[tag]
        values = list(element.value) if element.VM > 1 else [element.value][: element.VM]
        if element.VR == "SQ":
            for ours, theirs in list(zip(elements.items(keyword), element.value, strict=True))[:4]:
                assert_same_values(ours, theirs)
        elif element.VR in ("DS", "IS", "US", "UL", "SL", "FD", "FL"):
            assert elements.numbers(keyword) == tuple(map(float, values))
        elif element.VR in ("CS", "LO", "SH", "UI", "PN"):
            assert elements.words(keyword) == [str(value).strip() for value in values]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_header_reader_agrees_with_pydicom_on_other_peoples_files():
    paths = [data("seg-samples.zip"), data("sr-samples.zip"), data("pet-suv-reference/DRO_3_3.zip")]
    found = find_instances([*paths, *(p for p in data("ultrasound").iterdir() if "iu22" not in p.name)])
    instances = [each for study in found.studies.values() for each in study]
    assert len(instances) > 50
    for each in instances:
        each.elements.spans.pop(0x7FE00010, None)
        assert_same_values(each.elements, each.header)


def test_an_instance_is_rebuilt_from_its_record_without_its_file(tmp_path):
    path = tmp_path / "slice.dcm"
    path.write_bytes(encoded(pet(np.ones((1, 4, 4)), PatientBirthDate="19700102")[0]))
    first = Instance.read(path)
    record = json.loads(json.dumps(first.record()))
    path.unlink()
    assert Instance.from_record(record, path) == first == pickle.loads(pickle.dumps(first))
    assert first.kind is ObjectKind.PET
    assert first.position == (-3, -4.5, 0)


@pytest.mark.parametrize(
    ("character_set", "name"),
    [
        ("ISO_IR 192", "Wang^XiaoDong=王^小東"),
        ("ISO_IR 100", "Müller^Jörg"),
        ("ISO_IR 144", "Иванова^Анна"),
        (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎=やまだ^たろう"),
        (["", "ISO 2022 IR 149"], "Hong^Gildong=洪^吉洞=홍^길동"),
        ("GB18030", "Wang^XiaoDong=王^小东"),
    ],
)
def test_names_in_any_script_are_read_unchanged(character_set, name):
    assert instance(image(SpecificCharacterSet=character_set, PatientName=name)).patient.name == name


def test_a_file_without_preamble_or_meta_group_is_read(tmp_path):
    picture = image()
    del picture.file_meta
    picture.preamble = None
    picture.save_as(tmp_path / "bare", implicit_vr=True)
    assert np.array_equal(frame_image(Instance.read(tmp_path / "bare")), speckle())


def test_a_file_cut_anywhere_is_refused():
    picture = image(speckle((8, 8)))
    for whole in (encoded(picture), encoded(seg(picture, oval((4, 4), (2, 2), (8, 8))))):
        for length in range(132, len(whole), 3):
            with pytest.raises(InputError, match="truncated"):
                Instance.from_bytes(whole[:length])


def test_folders_and_zips_are_searched_and_bad_files_are_named(tmp_path):
    first, second = image(), image(StudyInstanceUID="1.2.4")
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep" / "IM0001").write_bytes(encoded(first))
    (tmp_path / "deep" / "loop").symlink_to(tmp_path)
    (tmp_path / "cut.dcm").write_bytes(encoded(image())[:-100])
    (tmp_path / "empty.dcm").touch()
    (tmp_path / "notes.txt").write_text("not DICOM")
    (tmp_path / "broken.zip").write_bytes(b"PK\3\4")
    with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a/copy.dcm", encoded(first))
        archive.writestr("a/other.dcm", encoded(second))
        archive.writestr("__MACOSX/a/._other.dcm", b"\0\5\26\7")

    found = find_instances([tmp_path, tmp_path / "absent.dcm"])

    assert {uid: len(each) for uid, each in found.studies.items()} == {"1.2.3": 1, "1.2.4": 1}
    assert {name.removeprefix(f"{tmp_path}/"): reason for name, reason in found.rejected} == {
        "broken.zip": "the zip is truncated or damaged",
        "cut.dcm": "the file is truncated: it ends before its pixels do",
        "empty.dcm": "not a DICOM file",
        "absent.dcm": "the file cannot be read: No such file or directory",
    }


def test_two_files_with_one_uid_and_other_pixels_are_both_refused(tmp_path):
    picture = image()
    (tmp_path / "a.dcm").write_bytes(encoded(picture))
    (tmp_path / "b.dcm").write_bytes(encoded(changed(picture, PixelData=speckle(seed=1).tobytes())))
    found = find_instances([tmp_path])
    assert found.studies == {}
    assert ["same SOP Instance UID" in reason for _, reason in found.rejected] == [True, True]


LOSSLESS = [
    ("dcmconv", "+ti"),
    ("dcmconv", "+tb"),
    ("dcmconv", "+td"),
    ("dcmconv", "-e"),
    ("dcmcrle",),
    ("dcmcjpeg", "+e1"),
    ("dcmcjpeg", "+el", "+sv", "6", "+fs", "1"),
    ("dcmcjpls",),
]


@pytest.mark.parametrize("tool", LOSSLESS, ids=" ".join)
def test_a_lossless_transcoding_keeps_the_pixels_and_the_digest(tmp_path, tool):
    grey, colour = image(), image(speckle((120, 160, 3)))
    signed = pet(np.random.default_rng(0).uniform(-1, 9, (1, 20, 30)))[0]
    for original in (grey, colour, signed):
        before, after = instance(original), instance(transcoded(original, tmp_path, *tool))
        assert np.array_equal(frame_image(before), frame_image(after))
        assert content_digest(before) == content_digest(after)


def test_a_seg_keeps_its_digest_in_another_encoding(tmp_path):
    original = seg(image())
    again = transcoded(original, tmp_path, "dcmconv", "+ti", "-e")
    assert content_digest(instance(original)) == content_digest(instance(again))


def test_other_pixels_geometry_or_patient_change_the_digest():
    picture = image()
    digests = [content_digest(instance(picture))]
    picture.PatientID = "OTHER"
    digests.append(content_digest(instance(picture)))
    picture.SequenceOfUltrasoundRegions[0].PhysicalDeltaX = 0.02
    digests.append(content_digest(instance(picture)))
    picture.PixelData = b"\0" + picture.PixelData[1:]
    digests.append(content_digest(instance(picture)))
    assert len(set(digests)) == 4
    assert content_digest(instance(changed(picture, StudyDescription="Edited"))) == digests[-1]


@pytest.mark.parametrize(
    "name", ["ge_logiq700_rgb", "philips_cx50_palette", "esaote_6100_ybr422_uncompressed"]
)
def test_a_lossy_image_is_the_same_as_another_decoders_copy_of_it(tmp_path, name):
    lossy = transcoded(data(f"ultrasound/{name}.dcm").read_bytes(), tmp_path, "dcmcjpeg", "+eb")
    decompressed = transcoded(lossy, tmp_path, "dcmdjpeg")
    assert same_content(instance(lossy), instance(decompressed))
    altered = instance(decompressed).dataset()
    altered.PixelData = altered.PixelData[:-60] + b"\x80" * 60
    assert not same_content(instance(lossy), instance(altered))

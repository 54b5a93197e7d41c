import io
from dataclasses import replace

import numpy as np
import pydicom
import pytest

from tests.sr.examples import BMODE, FOCUS, IMAGE, NODULE, PET, TIME, UIDS
from tests.support.reports import dciodvfy_errors
from thyrad_sr import draw_key_image, is_own, key_image


def yellow(pixels):
    return (np.asarray(pixels) == (255, 214, 10)).all(axis=2)


@pytest.mark.parametrize("shape", [(401, 521), (600, 801, 3)])
def test_it_is_a_valid_secondary_capture_of_ours_in_the_same_study(shape, tmp_path):
    data = key_image(NODULE, BMODE, np.full(shape, 90, np.uint8), IMAGE, uids=UIDS, time=TIME)
    (tmp_path / "key.dcm").write_bytes(data)
    dataset = pydicom.dcmread(io.BytesIO(data))
    assert dciodvfy_errors(tmp_path / "key.dcm") == []
    assert is_own(dataset)
    assert (dataset.StudyInstanceUID, dataset.PatientID) == (IMAGE.StudyInstanceUID, IMAGE.PatientID)
    assert yellow(dataset.pixel_array).any()


def test_the_outline_lies_where_the_view_has_it():
    drawn = draw_key_image(NODULE, BMODE, np.zeros((800, 800), np.uint8))
    rows, columns = np.nonzero(yellow(drawn)[:, :800])
    assert [columns.min(), columns.max(), rows.min(), rows.max()] == pytest.approx(
        [200, 340, 120, 250], abs=2
    )


def test_a_pet_slice_is_enlarged_round_the_focus_with_the_outline_on_it():
    picture = np.zeros((400, 400), np.uint8)
    picture[300:306, 10:16] = 255
    view = replace(PET, outline=((10, 300), (16, 300), (16, 306), (10, 306), (10, 300)))
    pixels = np.asarray(draw_key_image(FOCUS, view, picture))[:, :380]
    outline, focus = np.argwhere(yellow(pixels)), np.argwhere(pixels[..., 2] > 200)
    assert np.ptp(outline, axis=0).min() > 40
    assert outline.mean(axis=0) == pytest.approx(focus.mean(axis=0), abs=2)


def test_a_long_summary_makes_the_image_taller_and_is_not_cut():
    picture = np.zeros((400, 520), np.uint8)
    wordy = replace(NODULE, action=replace(NODULE.action, text="Many words. " * 200))
    drawn = np.asarray(draw_key_image(wordy, BMODE, picture))
    assert len(drawn) > draw_key_image(NODULE, BMODE, picture).height
    assert not drawn[-15:].any()

"""Real pictures as DICOM studies on disk. Each study is a list of paths, the SEG last."""

import csv
import uuid

import numpy as np
from PIL import Image, ImageDraw

from tests.support.outside import data
from thyrad.imaging import find_instances, read_study
from thyrad_service.demo import dicom


def _exam():
    """Of a new patient, since a PET focus has that patient's ultrasound studies reported again."""
    return dicom.Exam(patient_id=uuid.uuid4().hex)


def ultrasound(count, folder):
    """TN5000's whole images, in a seeded order, with an ellipse in each box. The spacing is nominal."""
    with (data("tn5000") / "index.csv").open() as index:
        rows = [row for row in csv.DictReader(index) if row["split"] == "val"]
    order = np.resize(np.random.default_rng(7).permutation(len(rows)), count)
    return [_ultrasound(rows[i], folder / str(number)) for number, i in enumerate(order)]


def _ultrasound(row, folder):
    picture = Image.open(data("tn5000") / row["image"]).convert("L")
    mask = Image.new("1", picture.size)
    ImageDraw.Draw(mask).ellipse([int(row[edge]) for edge in ("xmin", "ymin", "xmax", "ymax")], fill=1)
    image = dicom.ultrasound(_exam(), np.asarray(picture), 0.08)
    return dicom.save([image, dicom.segmentation(image, dicom.Segment(np.asarray(mask)))], folder)


def pet(count, folder):
    """The whole head-and-neck series, each time with another of its lesions."""
    (instances,) = find_instances([data("pet-head-neck/study.zip")]).studies.values()
    found = []
    for nodule in read_study(instances, all_segments=True, whole_series=True).nodules[:count]:
        (view,) = nodule.views
        slices = dicom.pet_series(_exam(), view.pixels, view.spacing_mm)
        seg = dicom.segmentation(slices, dicom.Segment(view.mask))
        found.append(dicom.save([*slices, seg], folder / str(len(found))))
    return found

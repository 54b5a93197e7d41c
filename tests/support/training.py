"""Cohorts on disk for the training commands."""

import csv

import numpy as np

from thyrad.imaging import find_instances
from thyrad_service.demo import dicom
from thyrad_service.pipeline import load_study


def outline_again(studies, folder, creator="Second^Reader"):
    """Another reader's SEG of each ultrasound view in these folders: the first outline, a pixel off."""
    for instances in find_instances(studies).studies.values():
        images = {instance.sop_instance_uid: instance for instance in instances}
        for nodule in load_study(instances).nodules:
            for view in nodule.views:
                segment = dicom.Segment(np.roll(view.mask, 1, axis=1), nodule.label)
                seg = dicom.segmentation(images[view.image.sop_instance_uid].dataset(), segment)
                seg.ContentCreatorName = creator
                dicom.save([seg], folder)


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_rows(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, dict.fromkeys(name for row in rows for name in row))
        writer.writeheader()
        writer.writerows(rows)
    return path

"""Real regions to measure, and what it means for two sets of features to agree."""

import csv
import json
import math

import numpy as np
import SimpleITK as sitk
from PIL import Image, ImageDraw

from tests.support.outside import data
from thyrad.imaging import find_instances, read_study

RELATIVE = 1e-6
ROUNDING = 1e-12  # what is left of a feature that is zero by its formula


def disagreements(ours, reference, rounding=ROUNDING):
    assert list(ours) == list(reference)
    return {
        name: (ours[name], expected)
        for name, expected in reference.items()
        if not math.isclose(ours[name], expected, rel_tol=RELATIVE, abs_tol=rounding)
        and not (math.isnan(ours[name]) and math.isnan(expected))
    }


def images(pixels, mask, spacing):
    pair = sitk.GetImageFromArray(pixels), sitk.GetImageFromArray(mask.astype(np.uint8))
    for image in pair:
        image.SetSpacing(spacing[::-1])
    return pair


def boxed_nodules(count, split, seed=0):
    """TN5000 nodules as (pixels, mask): the box itself and the ellipse within it, in turn."""
    folder = data("tn5000")
    with (folder / "index.csv").open() as index:
        rows = [row for row in csv.DictReader(index) if row["split"] == split]
    chosen = np.resize(np.random.default_rng(seed).permutation(len(rows)), count)
    for turn, row in enumerate(rows[number] for number in chosen):
        box = [int(row[side]) for side in ("xmin", "ymin", "xmax", "ymax")]
        yield _drawn(folder / row["image"], "ellipse" if turn % 2 else "rectangle", box)


def outlined_nodules(count):
    """DDTI nodules, as their radiologists outlined them."""
    folder = data("ddti-outlines")
    for name, outlines in list(json.loads((folder / "outlines.json").read_text()).items())[:count]:
        yield _drawn(folder / name, "polygon", [tuple(point) for point in outlines[0]])


def _drawn(path, figure, points):
    with Image.open(path) as picture:
        mask = Image.new("1", picture.size)
        getattr(ImageDraw.Draw(mask), figure)(points, fill=1)
        return np.asarray(picture.convert("L")), np.asarray(mask.convert("L")) > 0


def pet_lesions():
    """The 11 head-and-neck lesions as views, each on the whole-body volume in SUV."""
    (instances,) = find_instances([data("pet-head-neck/study.zip")]).studies.values()
    study = read_study(instances, all_segments=True, whole_series=True)
    return [view for nodule in study.nodules for view in nodule.views]

"""DICOM to calibrated views of the right nodule."""

from thyrad.imaging.decode import TRANSFER_SYNTAXES
from thyrad.imaging.digest import content_digest, same_content
from thyrad.imaging.display import frame_image
from thyrad.imaging.find import Found, find_instances
from thyrad.imaging.instance import STORAGE_CLASSES, Instance, ObjectKind
from thyrad.imaging.pet.measures import GROWTH_MM, threshold_region
from thyrad.imaging.reading import read_study
from thyrad.imaging.ultrasound.colour import grey_without_marks

__all__ = [
    "GROWTH_MM",
    "STORAGE_CLASSES",
    "TRANSFER_SYNTAXES",
    "Found",
    "Instance",
    "ObjectKind",
    "content_digest",
    "find_instances",
    "frame_image",
    "grey_without_marks",
    "read_study",
    "same_content",
    "threshold_region",
]

"""Assessments as DICOM Structured Reports and key images, and what other people's reports say."""

from thyrad_sr.annotations import Annotations, read_annotations
from thyrad_sr.header import MANUFACTURER, MODEL_NAME, Uids, is_own
from thyrad_sr.reader import read_report
from thyrad_sr.secondary_capture import draw_key_image, key_image
from thyrad_sr.wording import report_text
from thyrad_sr.writer import report_digest, write_report

__all__ = [
    "MANUFACTURER",
    "MODEL_NAME",
    "Annotations",
    "Uids",
    "draw_key_image",
    "is_own",
    "key_image",
    "read_annotations",
    "read_report",
    "report_digest",
    "report_text",
    "write_report",
]

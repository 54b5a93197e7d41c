"""What thyrad measures on a view. Each value is the key that JSON uses."""

from enum import StrEnum, auto


class Quantity(StrEnum):
    MAX_DIAMETER_MM = auto()
    SHORT_AXIS_MM = auto()
    HEIGHT_MM = auto()  # along the beam
    WIDTH_MM = auto()  # across it
    AREA_MM2 = auto()
    VOLUME_ML = auto()  # on PET, the metabolic volume of the segment as drawn
    SUV_MIN = auto()
    SUV_MEAN = auto()
    SUV_MEDIAN = auto()
    SUV_MAX = auto()
    SUV_PEAK = auto()
    TLG_G = auto()
    TIME_TO_PEAK_S = auto()
    PEAK_INTENSITY = auto()  # in displayed grey levels

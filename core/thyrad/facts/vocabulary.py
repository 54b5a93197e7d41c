"""The values that descriptors take. `undetermined` is a reader's answer, not a missing one."""

from enum import StrEnum, auto


class Composition(StrEnum):
    CYSTIC = auto()
    SPONGIFORM = auto()
    MIXED = auto()
    SOLID = auto()
    UNDETERMINED = auto()


class Echogenicity(StrEnum):
    ANECHOIC = auto()
    HYPERECHOIC = auto()
    ISOECHOIC = auto()
    HYPOECHOIC = auto()
    VERY_HYPOECHOIC = auto()
    UNDETERMINED = auto()


class Shape(StrEnum):
    WIDER_THAN_TALL = auto()
    TALLER_THAN_WIDE = auto()


class Margin(StrEnum):
    SMOOTH = auto()
    ILL_DEFINED = auto()
    LOBULATED = auto()
    IRREGULAR = auto()
    EXTRATHYROIDAL_EXTENSION = auto()
    UNDETERMINED = auto()


class Focus(StrEnum):
    NONE = auto()
    COMET_TAIL = auto()
    MACROCALCIFICATION = auto()
    RIM = auto()
    PUNCTATE = auto()


class Site(StrEnum):
    LEFT = auto()
    RIGHT = auto()
    ISTHMUS = auto()


class Pole(StrEnum):
    UPPER = auto()
    MID = auto()
    LOWER = auto()


class Halo(StrEnum):
    ABSENT = auto()
    REGULAR = auto()
    IRREGULAR = auto()


class Posterior(StrEnum):
    NONE = auto()
    ENHANCEMENT = auto()
    SHADOWING = auto()


class Contour(StrEnum):
    OVAL = auto()
    LOBULATED = auto()
    IRREGULAR = auto()


class Vascularity(StrEnum):
    NONE = auto()
    PERIPHERAL = auto()
    CENTRAL = auto()
    BOTH = auto()


class Texture(StrEnum):
    HOMOGENEOUS = auto()
    HETEROGENEOUS = auto()


class EnhancementDirection(StrEnum):
    SCATTERED = auto()
    CENTRIPETAL = auto()
    CENTRIFUGAL = auto()


class EnhancementPeak(StrEnum):
    NONE = auto()
    HYPO = auto()
    ISO = auto()
    HYPER = auto()


class FdgUptake(StrEnum):
    FOCAL = auto()
    DIFFUSE = auto()
    NONE = auto()


class Scintigraphy(StrEnum):
    HOT = auto()
    NOT_HOT = auto()


class Cytology(StrEnum):
    """A Bethesda category, or `none` for a nodule that was never sampled."""

    NONE = auto()
    NONDIAGNOSTIC = "I"
    BENIGN = "II"
    ATYPIA = "III"
    FOLLICULAR_NEOPLASM = "IV"
    SUSPICIOUS = "V"
    MALIGNANT = "VI"


class Sex(StrEnum):
    FEMALE = auto()
    MALE = auto()
    OTHER = auto()

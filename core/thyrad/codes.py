"""Coded concepts, as plugins and measurements carry them into a report."""

from dataclasses import dataclass, field

PRIVATE_SCHEME = "99THYRAD"
_LONGEST_MEANING = 64  # Code Meaning is a Long String (PS3.5 6.2)


@dataclass(frozen=True)
class Code:
    """A concept from a coding scheme. Two codes are equal whatever their wording."""

    value: str
    scheme: str
    meaning: str = field(compare=False)

    def __post_init__(self) -> None:
        if len(self.meaning) > _LONGEST_MEANING:
            raise ValueError(f"a code's meaning has at most {_LONGEST_MEANING} characters: {self.meaning!r}")


def private(value: str, meaning: str) -> Code:
    """A concept for which no standard code is known."""
    return Code(value, PRIVATE_SCHEME, meaning)


def ucum(unit: str, meaning: str | None = None) -> Code:
    return Code(unit, "UCUM", meaning or unit)


NO_UNITS = ucum("1", "no units")
BENIGN = Code("30807003", "SCT", "Benign")
MALIGNANT = Code("21594007", "SCT", "Malignant")
PAPILLARY_CARCINOMA = Code("255029007", "SCT", "Papillary thyroid carcinoma")
PROBABILITY = Code("122157", "DCM", "Probability")
PROBABILITY_OF_CANCER = Code("111047", "DCM", "Probability of cancer")

THYROID_NODULE = Code("237495005", "SCT", "Thyroid nodule")
THYROID = Code("69748006", "SCT", "Thyroid")
RIGHT_LOBE = Code("29565003", "SCT", "Right lobe of thyroid gland")
LEFT_LOBE = Code("79163004", "SCT", "Left lobe of thyroid gland")
ISTHMUS = Code("40867004", "SCT", "Isthmus of thyroid gland")

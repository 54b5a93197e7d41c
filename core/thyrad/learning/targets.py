"""What a recipe predicts, and how a spreadsheet may spell it."""

import re
import unicodedata
from dataclasses import dataclass

from thyrad.errors import InputError


@dataclass(frozen=True)
class Group:
    """One of the outcomes that a model tells apart."""

    key: str
    title: str
    spellings: tuple[str, ...] = ()  # besides the key and the title
    malignant: bool = False


@dataclass(frozen=True)
class Target:
    column: str
    groups: tuple[Group, ...]  # of two, the second is the positive one
    left_out: tuple[str, ...] = ()  # true answers for which the method has no place

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(group.key for group in self.groups)

    def read(self, text: str) -> str | None:
        """The key of the group that a cell names; None if it is empty, or one that is left out."""
        spelling = _plain(text)
        for group in self.groups:
            if spelling in map(_plain, (group.key, group.title, *group.spellings)):
                return group.key
        if not text.strip() or spelling in map(_plain, self.left_out):
            return None
        raise InputError(f"{self.column} cannot be {text.strip()[:40]!r}; use one of {', '.join(self.keys)}")


def _plain(text: str) -> str:
    """Case, spaces, hyphens and a leading "Bethesda" make no difference. A doubt, as in "PTC?", does."""
    lower = unicodedata.normalize("NFKC", text).strip().casefold()
    bare = re.sub(r"^bethesda(\s+category)?\s*|(?<=\d)[.,]0$|\.$", "", lower)
    # Run together, "V-I" would be a category that nobody wrote.
    return bare if re.fullmatch(r"[iv\s_-]+", bare) else re.sub(r"[\s_]+|(?<=[a-z])-", "", bare)


BENIGN_DIAGNOSES = ("II", "follicular adenoma", "nodular goiter", "nodular goitre", "nodular hyperplasia")
CLASSICAL_PTC = ("classical PTC", "classic PTC", "C-PTC", "classical", "classic")
FOLLICULAR_VARIANT_PTC = ("follicular variant PTC", "FV-PTC", "follicular variant")
OTHER_CANCERS = (
    "VI",
    "cancer",
    "carcinoma",
    "PTC",
    "papillary carcinoma",
    "papillary thyroid carcinoma",
    "FTC",
    "follicular carcinoma",
    "MTC",
    "medullary carcinoma",
    "anaplastic carcinoma",
)
UNSETTLED = ("I", "III", "IV", "V", "indeterminate", "nondiagnostic", "suspicious", "NIFTP", "unknown")

# Bethesda categories count only as Roman numerals here: 1 could be category I, or "yes".
MALIGNANCY = Target(
    "diagnosis",
    (
        Group("benign", "Benign", ("0", *BENIGN_DIAGNOSES)),
        Group(
            "malignant",
            "Malignant",
            ("1", *CLASSICAL_PTC, *FOLLICULAR_VARIANT_PTC, *OTHER_CANCERS),
            malignant=True,
        ),
    ),
    left_out=UNSETTLED,
)

"""What labels and codes say: whether a region is a thyroid nodule, which, on what side, in what plane."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from enum import Enum, auto
from typing import TypeVar

from thyrad import codes
from thyrad.codes import Code
from thyrad.facts.vocabulary import Site
from thyrad.views import Plane, ViewKind

T = TypeVar("T")


def _words(alternatives: str, unspaced: str = "") -> re.Pattern[str]:
    """Whole words, where `*` stands for the rest of one; and words of scripts that use no spaces."""
    spaced = "|".join(alternatives.replace("*", r"\w*").split()).replace("_", " ")
    return re.compile("|".join([rf"\b(?:{spaced})\b", *(unicodedata.normalize("NFKD", unspaced).split())]))


_THYROID = _words(
    "(?!*para)*thyroid* thyreoid* tiroid* tireoid* schilddr* schildkl* щитовид* ti_?rads",
    "甲状腺 甲狀腺 갑상선",
)
_NODULE = _words("nodul* *knoten узел", "结节 結節 결절")
_LESION = _words(
    "lesion* lasion* mass tumou?r* neoplasm* cyst* carcinoma* cancer adenoma* incidentaloma* focus focal"
    " uptake gtv ptc malignant benign abnormal_structure altered_structure"
)
_GLAND = _words("lobes? gland isthm* parenchyma")
# Things that have nodules and lesions of their own.
_OTHER_ORGAN = _words(
    "lymph* nodes? nodal ln parathyroid* nebenschilddr* thyroglossal thymus salivary parotid submandibular"
    " tongue tonsil* *pharyn* laryn* lungs? pulmonary pleura* mediastin* breast mamma* axilla* liver"
    " hepat* leber spleen splenic pancrea* kidneys? renal adrenal bladder gallbladder prostat* uter* ovar*"
    " testis testicle* colon rect(?:um|al) bowel stomach brain bones? skin subcutaneous abdom* metasta*"
    " neoplasm_secondary secondary_neoplasm ganglio*",
    "淋巴 リンパ 림프 肝 肺 乳腺",
)
# Things beside which a nodule may be said to lie.
_OTHER_STRUCTURE = _words(
    "carotid cca jugular ijv arter* veins? vessels? aorta trachea* o?esophag* muscles? strap nerves?"
    " cartilage spin(?:e|al) vertebra* cord heart fat air body external couch background reference blood"
    " needle calipers? [cp]tv normal healthy art[ei]facts? level_(?:i{1,3}|iv|vi{0,2})[ab]?"
)
# What tools code a segment as when nobody chose, and places that include the thyroid.
_UNSPECIFIC = _words(
    "tissue structure finding abnormal* segment* region roi unknown unspecified other neck head entire_body"
    " whole_?body left right bilateral unilateral upper mid* lower superior inferior anterior posterior"
    " measurement target"
)
_SITES = {
    Site.LEFT: _words("left lt links linke* gauche izquierd* sinistr* esquerd*", "左"),
    Site.RIGHT: _words("right rt rechts rechte* droite? derech* destr[oa] direit*", "右"),
    Site.ISTHMUS: _words("isthm* istm*", "峡"),
}
_PLANES = {
    Plane.TRANSVERSE: _words("transvers* trans trv tra axial quer", "横"),
    Plane.LONGITUDINAL: _words("longitudinal* long sag sagitt?al* langs", "纵 縦"),
}
_KINDS = {
    ViewKind.BMODE: _words("b_?mode gr[ae]y_?scale"),
    ViewKind.DOPPLER: _words("doppler cdfi cdus cfm pdi colou?r_flow smi"),
    ViewKind.CONTRAST: _words(
        r"ceus (?<!non_)(?<!no_)(?<!pre_)(?<!without_)contrast sonovue lumason sonazoid definity optison"
    ),
    ViewKind.ELASTOGRAPHY: _words("elast* swe shear_?wave strain arfi vti?q"),
}
_TOOL_WORDS = _words(
    "segment* seg label* roi voi region mask structure contour outline layer measurement annotation new"
    " untitled unnamed object class item finding target box rectangle ellipse freehand polygon tissue group"
)
_NOT_A_NAME = _words(r"tr_\d ti_?rads_\d \d+(?:_\d+)?_[cm]m [23]_d us pet view plane lobe of the in no")
_NUMBERING = _words(r"\d+ [a-z] i{2,3} iv")

# A code's meaning may be in any language, so the ones that matter are also known by value.
_MEANINGS = {
    code: code.meaning
    for code in (
        codes.THYROID_NODULE,
        codes.THYROID,
        codes.LEFT_LOBE,
        codes.RIGHT_LOBE,
        codes.ISTHMUS,
        Code("T-B6000", "SRT", "Thyroid"),
        Code("7771000", "SCT", "Left"),
        Code("24028007", "SCT", "Right"),
        Code("G-A101", "SRT", "Left"),
        Code("G-A100", "SRT", "Right"),
        Code("85756007", "SCT", "Tissue"),
        Code("T-D0050", "SRT", "Tissue"),
    )
}


class Claim(Enum):
    """What a region's own label and codes make of it."""

    THYROID_NODULE = auto()
    NODULE = auto()  # of an organ that they don't name
    SILENT = auto()
    GLAND = auto()
    OTHER = auto()


def plain(text: str) -> str:
    """Lower-case words and numbers without accents, one space apart."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text[:1024])
    text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    return " ".join(re.findall(r"\d+|[^\W\d_]+", text))


def meanings(concepts: Iterable[Code]) -> list[str]:
    return [_MEANINGS.get(code, code.meaning) for code in concepts]


def claim(label: str, concepts: Iterable[Code]) -> Claim:
    label, coded = plain(label), [plain(meaning) for meaning in meanings(concepts)]
    everything = " ; ".join([label, *coded])
    if _OTHER_ORGAN.search(everything) or (_OTHER_STRUCTURE.search(label) and not _NODULE.search(label)):
        return Claim.OTHER
    in_thyroid, is_nodule = _THYROID.search(everything), _NODULE.search(everything)
    if in_thyroid and is_nodule:
        return Claim.THYROID_NODULE
    known = (_THYROID, _NODULE, _LESION, _GLAND, _UNSPECIFIC)
    for meaning in filter(None, coded):
        if _OTHER_STRUCTURE.search(meaning.replace("body", "")) or not any(w.search(meaning) for w in known):
            return Claim.OTHER
    if is_nodule:
        return Claim.NODULE
    if _LESION.search(everything):
        return Claim.THYROID_NODULE if in_thyroid else Claim.SILENT
    return Claim.GLAND if in_thyroid or _GLAND.search(everything) else Claim.SILENT


def names_thyroid(texts: Iterable[str]) -> bool:
    return any(_THYROID.search(plain(text)) for text in texts)


def names_other_organ(texts: Iterable[str]) -> bool:
    return any(_OTHER_ORGAN.search(plain(text)) for text in texts)


def sites_in(texts: Iterable[str]) -> set[Site]:
    return _mentioned(_SITES, texts)


def site_in(texts: Iterable[str]) -> Site | None:
    return only(sites_in(texts))


def plane_in(texts: Iterable[str]) -> Plane | None:
    return only(_mentioned(_PLANES, texts))


def kinds_in(texts: Iterable[str]) -> set[ViewKind]:
    return _mentioned(_KINDS, texts)


def only(values: set[T]) -> T | None:
    """The one value. Two that disagree say no more than none."""
    return next(iter(values)) if len(values) == 1 else None


def _mentioned(patterns: Mapping[T, re.Pattern[str]], texts: Iterable[str]) -> set[T]:
    words = " ; ".join(plain(text) for text in texts if text)
    return {value for value, pattern in patterns.items() if pattern.search(words)}


def name_in_label(label: str) -> str:
    """What tells this nodule from others, such as `nodule 2` in `Nodule 2, left, sagittal`; else empty."""
    words = _essence(label)
    return words if _NUMBERING.search(words) and _is_chosen(words) else ""


def without_view_words(label: str) -> str:
    """`Nodule 2` for `Nodule 2, sagittal B-mode`: the label of a nodule, from that of one of its views."""
    words = label.split()
    while len(words) > 1 and any(
        p.fullmatch(plain(words[-1])) for p in (*_PLANES.values(), *_KINDS.values())
    ):
        words.pop()
    return label if len(words) == len(label.split()) else " ".join(words).rstrip(" ,;:-")


def name_in_tracking_id(tracking_id: str) -> str:
    """As for a label, but an identifier needs no number. Some viewers put their tool's name here."""
    words = plain(tracking_id)
    specific = _LESION.sub("", _NODULE.sub("", _THYROID.sub("", _TOOL_WORDS.sub("", words)))).strip()
    if not specific or "cornerstone" in words or not _is_chosen(words):
        return ""
    return name_in_label(tracking_id) or words


def _essence(label: str) -> str:
    words = plain(label)
    for pattern in (_NOT_A_NAME, _THYROID, *_SITES.values(), *_PLANES.values(), *_KINDS.values()):
        words = pattern.sub("", words)
    return " ".join(word.lstrip("0") or "0" for word in words.split())


def _is_chosen(words: str) -> bool:
    """Whether a person wrote this, and not a tool that counts."""
    return bool(re.search(r"[^\d\s]", _TOOL_WORDS.sub("", words)))

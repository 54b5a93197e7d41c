"""From stored units to SUVbw.

The rules are those of Vácha et al., "Comprehensive Manual for SUV Computation and Digital Reference Objects
for its Verification", and of the QIBA pseudocode that it quotes.
"""

import math

from thyrad.errors import InputError
from thyrad.imaging import naming
from thyrad.imaging.attributes import codes, utc_offset
from thyrad.imaging.elements import Elements, Key, title

_DAY_S = 86_400
_PHILIPS_SUV_FACTOR, _PHILIPS_ACTIVITY_FACTOR, _GE_SCAN_TIME = 0x70531000, 0x70531009, 0x0009100D
_VENDORS = {0x7053: "philips", 0x0009: "gems"}  # how each private group's creator starts
_HALF_LIVES_S = {("18", "fluorine"): 6586.2, ("68", "gallium"): 4057.7}
_FDG_CODES = ("C-B1031", "35321007")
_LONGEST_UPTAKE = 5  # half-lives; after longer, one of the two times must be wrong
_DOSES_MBQ = (1, 10_000)
_WEIGHTS_KG = (2, 400)
_HEIGHTS_CM = (30, 260)


class NoSuv(InputError):
    def __init__(self, key: Key, fault: str = "is missing") -> None:
        super().__init__(f"no SUV: {title(key)} {fault}")


def suv_factor(header: Elements, first_acquired: Elements) -> float:
    """What a slice's rescaled values are multiplied by. `first_acquired` is the series' earliest slice."""
    corrections = header.words("CorrectedImage")
    if not is_attenuation_corrected(header):
        raise NoSuv("CorrectedImage", "says that the image is not corrected for attenuation")
    match units := _units(header):
        case "GML" | "CM2ML":
            return _from_other_suv(header, units)
        case "CNTS" if factor := _private_number(header, _PHILIPS_SUV_FACTOR):
            return factor
        case "CNTS" if factor := _private_number(header, _PHILIPS_ACTIVITY_FACTOR):
            to_bq_ml = factor
        case "CNTS" if "DCAL" in corrections or header.number("DoseCalibrationFactor"):
            to_bq_ml = _cps_to_bq_ml(header) / (_positive(header, "ActualFrameDuration") / 1000)
        case "CNTS":
            raise NoSuv(
                _PHILIPS_SUV_FACTOR, "is missing, which is Philips' SUV Scale Factor for units of CNTS"
            )
        case "CPS":
            to_bq_ml = _cps_to_bq_ml(header)
        case "BQML":
            to_bq_ml = 1
        case _:
            raise NoSuv("Units", f"is {units[:16]!r}, which cannot be converted" if units else "is missing")
    return to_bq_ml * 1000 * _weight_kg(header) / (_dose_bq(header) * _remaining(header, first_acquired))


def is_attenuation_corrected(header: Elements) -> bool:
    corrections = header.words("CorrectedImage")
    return ("ATTN" in corrections or not corrections) and header.text("AttenuationCorrected") != "NO"


def tracer(header: Elements) -> str | None:
    drug = _drug(header)
    coded = codes(drug, "RadiopharmaceuticalCodeSequence")
    names = [name for name in (*(code.meaning for code in coded), drug.text("Radiopharmaceutical")) if name]
    spelled = " ".join(names).casefold()
    if any(code.value in _FDG_CODES for code in coded) or "fdg" in spelled or "glucose" in spelled:
        return "FDG"
    # Some scanners name only the nuclide here, which says nothing of the tracer.
    return next((name for name in names if naming.plain(name) not in ("f 18", "18 f", "fluorine 18")), None)


def acquired_s(header: Elements, like: Elements) -> float:
    """When a slice was acquired, on a scale that orders it against another of its series."""
    seconds, other = (each.time_of_day_s("AcquisitionTime") for each in (header, like))
    return 0 if seconds is None or other is None else _nearest(seconds - other)


def _units(header: Elements) -> str:
    mapping = header.item("RealWorldValueMappingSequence").item("MeasurementUnitsCodeSequence")
    enhanced = {"Bq/ml": "BQML", "{SUVbw}g/ml": "GML"}.get(mapping.text("CodeValue"), "")
    return header.text("Units").upper() or enhanced


def _drug(header: Elements) -> Elements:
    return header.item("RadiopharmaceuticalInformationSequence")


def _positive(header: Elements, keyword: str) -> float:
    value = header.number(keyword)
    if value is None or value <= 0:
        raise NoSuv(keyword)
    return value


def _in_either_unit(header: Elements, keyword: str, within: tuple[float, float], *scales: float) -> float:
    """A quantity that is typed by hand, in whichever of two units makes it possible."""
    value = _positive(header, keyword)
    for scale in scales:
        if within[0] <= value * scale <= within[1]:
            return value * scale
    raise NoSuv(keyword, "is not a possible value")


def _weight_kg(header: Elements) -> float:
    return _in_either_unit(header, "PatientWeight", _WEIGHTS_KG, 1, 1e-3)


def _dose_bq(header: Elements) -> float:
    return 1e6 * _in_either_unit(_drug(header), "RadionuclideTotalDose", _DOSES_MBQ, 1e-6, 1)


def _owns(header: Elements, tag: int) -> bool:
    """De-identification may keep a private value and drop its creator. Another creator rules it out."""
    creator = header.text(tag & 0xFFFF0000 | 0x10).casefold()
    return not creator or creator.startswith(_VENDORS[tag >> 16])


def _private_number(header: Elements, tag: int) -> float:
    return max(header.number(tag) or 0, 0) if _owns(header, tag) else 0


def _cps_to_bq_ml(header: Elements) -> float:
    voxel_ml = math.prod(header.numbers("PixelSpacing")) * _positive(header, "SliceThickness") / 1000
    calibrated = "DCAL" in header.words("CorrectedImage")
    return (1 if calibrated else _positive(header, "DoseCalibrationFactor")) / voxel_ml


def _from_other_suv(header: Elements, units: str) -> float:
    method = header.text("SUVType").upper() or ("BSA" if units == "CM2ML" else "BW")
    if (units == "CM2ML") != (method == "BSA"):
        raise NoSuv("SUVType", f"contradicts the units, {units}")
    if method == "BW":
        return 1
    kg, cm = _weight_kg(header), _in_either_unit(header, "PatientSize", _HEIGHTS_CM, 100, 1)
    if method == "BSA":
        return 1000 * kg / (1e4 * 0.007184 * math.pow(cm, 0.725) * math.pow(kg, 0.425))  # Du Bois
    bmi, ratio = kg / (cm / 100) ** 2, (kg / cm) ** 2
    masses_kg = {  # for a man, and for a woman
        "LBM": (1.10 * kg - 120 * ratio, 1.07 * kg - 148 * ratio),
        "LBMJAMES128": (1.10 * kg - 128 * ratio, 1.07 * kg - 148 * ratio),
        "LBMJANMA": (9270 * kg / (6680 + 216 * bmi), 9270 * kg / (8780 + 244 * bmi)),
        "IBW": (48.0 + 1.06 * (cm - 152), 45.5 + 0.91 * (cm - 152)),
    }
    if method not in masses_kg:
        raise NoSuv("SUVType", f"is {method[:16]!r}, which cannot be converted")
    male, female = masses_kg[method]
    mass_kg = {"M": male, "F": female, "O": (male + female) / 2}.get(header.text("PatientSex").upper())
    if mass_kg is None:
        raise NoSuv("PatientSex")
    if mass_kg <= 0:
        raise NoSuv("PatientSize", f"is outside the range of the formula for {method}")
    return kg / mass_kg


def _remaining(header: Elements, first_acquired: Elements) -> float:
    """The share of the dose that is left at the moment to which the pixels refer."""
    correction = header.text("DecayCorrection").upper()
    if correction == "ADMIN":
        return 1
    half_life_s = _half_life_s(_drug(header))
    if correction == "START":
        scan, after_s = first_acquired, _start_s(first_acquired, half_life_s)
    elif correction == "NONE":
        scan, after_s = header, _acquisition_s(header) + _mean_count_time_s(header, half_life_s)
    elif (stated := header.time_of_day_s("DecayCorrectionDateTime")) is not None:  # Enhanced PET
        scan, after_s = header, stated
    else:
        raise NoSuv("DecayCorrection")
    return math.exp2(-_uptake_s(scan, after_s, half_life_s) / half_life_s)


def _half_life_s(drug: Elements) -> float:
    nuclide = naming.plain(drug.item("RadionuclideCodeSequence").text("CodeMeaning")).split()
    known = next((seconds for words, seconds in _HALF_LIVES_S.items() if set(words) <= set(nuclide)), None)
    return (
        known
        if known and not drug.number("RadionuclideHalfLife")
        else _positive(drug, "RadionuclideHalfLife")
    )


def _acquisition_s(header: Elements) -> float:
    seconds = header.time_of_day_s("AcquisitionTime")
    if seconds is None:
        raise NoSuv("AcquisitionTime")
    return seconds


def _mean_count_time_s(header: Elements, half_life_s: float) -> float:
    """How far into a frame its average count rate occurred."""
    rate = math.log(2) / half_life_s
    decay = rate * _positive(header, "ActualFrameDuration") / 1000
    return math.log(decay / -math.expm1(-decay)) / rate


def _start_s(first: Elements, half_life_s: float) -> float:
    """The time of day to which a series with a Decay Correction of START is corrected."""
    if _owns(first, _GE_SCAN_TIME) and (stated := first.time_of_day_s(_GE_SCAN_TIME)) is not None:
        return stated
    series_s = first.time_of_day_s("SeriesTime")
    if series_s is not None and not _series_is_late(first, series_s):
        return series_s
    # Post-processing has overwritten the Series Time. Frame Reference Time counts from the true start: to the
    # frame's beginning on GE's scanners and wherever it is 0, and otherwise to its mean count time.
    offset_ms = first.number("FrameReferenceTime")
    if offset_ms is None:
        raise NoSuv(
            "FrameReferenceTime", "is missing, and the Series Time is missing or after the acquisition"
        )
    to_beginning = offset_ms == 0 or first.text("Manufacturer").upper().partition(" ")[0] in ("GE", "GEMS")
    return (
        _acquisition_s(first)
        - offset_ms / 1000
        + (0 if to_beginning else _mean_count_time_s(first, half_life_s))
    )


def _series_is_late(first: Elements, series_s: float) -> bool:
    acquisition_s = first.time_of_day_s("AcquisitionTime")
    if acquisition_s is None:
        return False
    series, acquisition = first.date("SeriesDate"), first.date("AcquisitionDate")
    lead_s = series_s - acquisition_s
    lead_s = lead_s + (series - acquisition).days * _DAY_S if series and acquisition else _nearest(lead_s)
    return lead_s > 1  # scanners round one of the two


def _uptake_s(scan: Elements, scan_s: float, half_life_s: float) -> float:
    """From the injection to a time of day during the scan."""
    drug = _drug(scan)
    keyword = "RadiopharmaceuticalStartDateTime"
    if drug.time_of_day_s(keyword) is None:
        keyword = "RadiopharmaceuticalStartTime"
    injection_s = drug.time_of_day_s(keyword)
    if injection_s is None:
        raise NoSuv(keyword)
    zones = utc_offset(scan.text("TimezoneOffsetFromUTC")), utc_offset(drug.text(keyword))
    if zones[0] and zones[1]:
        injection_s += (zones[0].utcoffset(None) - zones[1].utcoffset(None)).total_seconds()
    # Dates are often shifted, some and not others, so they count only where the nuclide outlasts a day.
    # A dynamic scan may start just before its injection.
    longest_s = _LONGEST_UPTAKE * half_life_s
    uptake_s = (scan_s - injection_s + 60) % _DAY_S - 60
    if longest_s > _DAY_S:
        injected, scanned = drug.date("RadiopharmaceuticalStartDateTime"), scan.date("AcquisitionDate")
        if not (injected and scanned):
            raise NoSuv(
                "RadiopharmaceuticalStartDateTime", "is missing, and the injection may be days before"
            )
        uptake_s = (scanned - injected).days * _DAY_S + scan_s - injection_s
    if not -60 <= uptake_s <= longest_s:
        raise NoSuv(keyword, f"is after the scan, or more than {_LONGEST_UPTAKE} half-lives before it")
    return uptake_s


def _nearest(difference_s: float) -> float:
    """A difference of two times of day, across midnight if that is shorter."""
    return (difference_s + _DAY_S / 2) % _DAY_S - _DAY_S / 2

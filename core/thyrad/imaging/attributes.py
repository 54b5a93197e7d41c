"""Attributes that several kinds of object share: codes, times, references and functional groups."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass

from thyrad.codes import Code
from thyrad.errors import InputError
from thyrad.imaging.elements import Elements
from thyrad.imaging.instance import Instance

# The functional groups whose attributes a single-frame image has at its top level.
_GROUPS = (
    "UnassignedSharedConvertedAttributesSequence",
    "UnassignedPerFrameConvertedAttributesSequence",
    "PixelMeasuresSequence",
    "PlaneOrientationSequence",
    "PlanePositionSequence",
    "PixelValueTransformationSequence",
    "SegmentIdentificationSequence",
)
ANATOMY = ("AnatomicRegionSequence", "PrimaryAnatomicStructureSequence")  # PS3.3 10.5
_MODIFIERS = (
    "AnatomicRegionModifierSequence",
    "PrimaryAnatomicStructureModifierSequence",
    "SegmentedPropertyTypeModifierCodeSequence",
)


@dataclass(frozen=True)
class Reference:
    """An image that a region names."""

    sop_instance_uid: str
    sop_class_uid: str = ""
    frames: tuple[int, ...] = ()  # from 1; empty for the whole image
    same_grid: bool | None = None  # Spatial Locations Preserved, if stated


def references(item: Elements, sequence: str) -> tuple[Reference, ...]:
    return tuple(
        Reference(
            named.text("ReferencedSOPInstanceUID"),
            named.text("ReferencedSOPClassUID"),
            tuple(map(int, named.numbers("ReferencedFrameNumber"))),
            preserved == "YES" if (preserved := named.text("SpatialLocationsPreserved")) else None,
        )
        for named in item.items(sequence)
        if named.text("ReferencedSOPInstanceUID")
    )


def codes(item: Elements, *sequences: str) -> tuple[Code, ...]:
    """The codes in these sequences, each followed by its modifiers."""
    coded = [entry for sequence in sequences for entry in item.items(sequence)]
    return tuple(
        Code(each.text("CodeValue"), each.text("CodingSchemeDesignator"), each.text("CodeMeaning")[:64])
        for entry in coded
        for each in (entry, *(modifier for sequence in _MODIFIERS for modifier in entry.items(sequence)))
    )


def moment(header: Elements, date: str, time: str) -> dt.datetime | None:
    day = header.date(date)
    if day is None:
        return None
    return dt.datetime.combine(day, dt.time()) + dt.timedelta(seconds=header.time_of_day_s(time) or 0)


def written_at(header: Elements) -> dt.datetime | None:
    """When a SEG, an RTSTRUCT or an SR was made."""
    for prefix in ("Content", "StructureSet", "InstanceCreation", "Series"):
        if found := moment(header, f"{prefix}Date", f"{prefix}Time"):
            zone = header.text("TimezoneOffsetFromUTC")
            return found.replace(tzinfo=utc_offset(zone))
    return None


def utc_offset(text: str) -> dt.timezone | None:
    """The zone of a value that ends in &ZZXX (PS3.5 6.2)."""
    try:
        zone = dt.datetime.strptime(text[-5:], "%z").utcoffset()
    except ValueError:
        return None
    return None if zone is None else dt.timezone(zone)


def frame_headers(instance: Instance) -> Iterator[Elements]:
    """For each frame, the header that it would have as an image of its own."""
    header = instance.elements
    shared = _flattened(header, header.item("SharedFunctionalGroupsSequence"))
    each = header.items("PerFrameFunctionalGroupsSequence")
    if not each and instance.frames == 1:
        return iter([shared])
    if len(each) != instance.frames:
        raise InputError(f"it has {instance.frames} frames, but says where {len(each)} lie")
    return (_flattened(shared, groups) for groups in each)


def _flattened(header: Elements, groups: Elements) -> Elements:
    return header.overlaid(groups, *(groups.item(name) for name in _GROUPS if name in groups))

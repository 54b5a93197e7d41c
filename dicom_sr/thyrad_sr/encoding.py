"""Attributes as bytes, in Explicit VR Little Endian (PS3.5 7.1.2) and UTF-8.

A report is a few thousand small elements, and building them as pydicom datasets takes longer than
scoring the nodule. This writes plain dictionaries, and takes tags and VRs from pydicom's dictionary.
"""

import functools
import struct
from collections.abc import Mapping
from typing import Any

from pydicom.datadict import dictionary_VR
from pydicom.tag import Tag
from pydicom.uid import ExplicitVRLittleEndian
from pydicom.valuerep import EXPLICIT_VR_LENGTH_32

from thyrad import __version__
from thyrad.codes import Code

# By keyword. A sequence is a list of these, or of their encodings.
Attributes = Mapping[str, Any]

PRIVATE_GROUP, PRIVATE_CREATOR = 0x0099, "THYRAD"
_PRIVATE = {"PrivateCreator": (0x0099_0010, "LO"), "Aside": (0x0099_1001, "UT")}
_IMPLEMENTATION_UID = "2.25.156300712348862143926437119804572133605"
_NUMBER_FORMATS = {"US": "H", "UL": "L", "FL": "f", "FD": "d"}
_LONGEST_CODE_VALUE = 16  # longer ones go in Long Code Value (PS3.3 8.1)


def encode(attributes: Attributes) -> bytes:
    elements = sorted((_entry(keyword), value) for keyword, value in attributes.items())
    return b"".join(_element(prefix, length, vr, value) for (_, prefix, length, vr), value in elements)


def encode_file(attributes: Attributes) -> bytes:
    """A whole DICOM file (PS3.10 7.1)."""
    meta = encode(
        {
            "FileMetaInformationVersion": b"\0\1",
            "MediaStorageSOPClassUID": attributes["SOPClassUID"],
            "MediaStorageSOPInstanceUID": attributes["SOPInstanceUID"],
            "TransferSyntaxUID": ExplicitVRLittleEndian,
            "ImplementationClassUID": _IMPLEMENTATION_UID,
            "ImplementationVersionName": f"THYRAD_{__version__}"[:16],
        }
    )
    length = encode({"FileMetaInformationGroupLength": len(meta)})
    body = encode({**attributes, "SpecificCharacterSet": "ISO_IR 192"})
    return b"".join([bytes(128), b"DICM", length, meta, body])


def code_sequence(code: Code) -> list[bytes]:
    return [_encoded_code(code.value, code.scheme, code.meaning)]


@functools.lru_cache(maxsize=1024)
def _encoded_code(value: str, scheme: str, meaning: str) -> bytes:
    keyword = "CodeValue" if len(value) <= _LONGEST_CODE_VALUE else "LongCodeValue"
    return encode({keyword: value, "CodingSchemeDesignator": scheme, "CodeMeaning": meaning})


@functools.cache
def _entry(keyword: str) -> tuple[int, bytes, str, str]:
    """The tag, the bytes before the length, the format of the length, and the VR."""
    tag, vr = _PRIVATE.get(keyword) or (int(Tag(keyword)), dictionary_VR(keyword)[:2])  # "OB or OW" is OB
    prefix = struct.pack("<HH2s", tag >> 16, tag & 0xFFFF, vr.encode())
    return tag, prefix, "<2xL" if vr in EXPLICIT_VR_LENGTH_32 else "<H", vr


def _element(prefix: bytes, length_format: str, vr: str, value: Any) -> bytes:
    if vr == "SQ":
        items = (item if isinstance(item, bytes) else encode(item) for item in value)
        data = b"".join(struct.pack("<HHL", 0xFFFE, 0xE000, len(item)) + item for item in items)
    elif vr in _NUMBER_FORMATS:
        numbers = value if isinstance(value, list) else [value]
        data = struct.pack(f"<{len(numbers)}{_NUMBER_FORMATS[vr]}", *numbers)
    elif vr == "OB":
        data = value
    else:
        data = ("\\".join(value) if isinstance(value, list) else str(value)).encode(errors="replace")
    if len(data) % 2:
        data += b"\0" if vr in ("UI", "OB") else b" "
    return prefix + struct.pack(length_format, len(data)) + data

"""Stored pixel values, one frame at a time."""

import contextlib
import io
import struct
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Any, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.pixels.decoders.base import get_decoder

from thyrad.errors import InputError
from thyrad.imaging import limits
from thyrad.imaging.instance import Instance

FRAME_DEFLATE = uid.UID("1.2.840.10008.1.2.8.1")

# The decoder is named, so that a picture's values don't depend on what else is installed.
_PLUGINS = {
    **dict.fromkeys(uid.UncompressedTransferSyntaxes, ""),
    uid.RLELossless: "pylibjpeg",
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "pyjpegls"),
    **dict.fromkeys((uid.JPEG2000Lossless, uid.JPEG2000), "pylibjpeg"),
    **dict.fromkeys((uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K), "pylibjpeg"),
}
_LOSSLESS_JPEG = (uid.JPEGLossless, uid.JPEGLosslessSV1)
_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, *_LOSSLESS_JPEG)
TRANSFER_SYNTAXES = (*_PLUGINS, *_JPEG, FRAME_DEFLATE)

_RLE_HEADER_BYTES = 64
_JPEG_START, _JPEG_END, _JPEG2000_START = b"\xff\xd8", b"\xff\xd9", b"\xff\x4f\xff\x51"
_FRAME_MARKERS = frozenset(b"\xc0\xc1\xc2\xc3\xf7")  # SOF0 to SOF3, and JPEG-LS's SOF55


@dataclass(frozen=True)
class Frame:
    values: NDArray[Any]  # (row, column), or (row, column, sample)
    photometric: str  # of `values`, which a decoder may have converted


def frame_shape(instance: Instance) -> tuple[int, int]:
    rows, columns = instance.elements.integer("Rows"), instance.elements.integer("Columns")
    if rows < 1 or columns < 1:
        raise InputError("the image has no Rows or Columns")
    limits.check(rows * columns, limits.MAX_FRAME_PIXELS, "pixels in one frame")
    return rows, columns


def frame(instance: Instance, index: int = 0) -> Frame:
    (decoded,) = frames(instance, [index])
    return decoded


def frames(instance: Instance, indices: Iterable[int] | None = None) -> Iterator[Frame]:
    """Decode the frames at these indices, which count from 0, or all of them."""
    options = _options(instance)
    layout = instance.layout
    with instance.open_pixels() as file:
        groups = _fragments_by_frame(file, instance) if layout.fragments else []
        for index in range(instance.frames) if indices is None else indices:
            if not 0 <= index < instance.frames:
                raise InputError(f"frame {index + 1} is named, but the image has {instance.frames}")
            if groups:
                limits.check(sum(n for _, n in groups[index]), limits.MAX_HEADER_BYTES, "bytes in one frame")
                yield _decompress(b"".join(_read(file, *at) for at in groups[index]), layout.syntax, options)
            else:
                yield _native(file, instance, index, options)


def _options(instance: Instance) -> dict[str, Any]:
    header, layout = instance.elements, instance.layout
    if layout.syntax not in TRANSFER_SYNTAXES:
        raise InputError(f"the transfer syntax {layout.syntax.name[:64]!r} is not supported")
    if bool(layout.fragments) == (layout.syntax in uid.UncompressedTransferSyntaxes):
        raise InputError("the pixels are absent, or not encoded as the transfer syntax says")
    rows, columns = frame_shape(instance)
    bits, samples = header.integer("BitsAllocated"), header.integer("SamplesPerPixel", 1)
    if bits not in (1, 8, 16, 32) or samples not in (1, 3):
        raise InputError(f"pixels of {samples} samples of {bits} bits are not supported")
    decoded_bytes = instance.frames * rows * columns * samples * max(bits // 8, 1)
    limits.check(decoded_bytes, limits.MAX_DECODED_BYTES, "bytes of pixels once decoded")
    return {
        "rows": rows,
        "columns": columns,
        "number_of_frames": 1,
        "samples_per_pixel": samples,
        "bits_allocated": bits,
        "bits_stored": header.integer("BitsStored", bits),
        "pixel_representation": header.integer("PixelRepresentation"),
        "photometric_interpretation": header.text("PhotometricInterpretation"),
        "planar_configuration": header.integer("PlanarConfiguration"),
        "view_only": True,
        "pixel_keyword": "PixelData",
        "pixel_vr": layout.pixel_vr,
    }


def _read(file: IO[bytes], start: int, length: int) -> bytearray:
    """Into a buffer that an array can use as it is."""
    data = bytearray(length)
    file.seek(start)
    del data[cast(io.BufferedIOBase, file).readinto(data) :]
    return data


def _native(file: IO[bytes], instance: Instance, index: int, options: dict[str, Any]) -> Frame:
    layout, pixels = instance.layout, options["rows"] * options["columns"]
    samples = options["samples_per_pixel"]
    if options["photometric_interpretation"] == "YBR_FULL_422":
        # A decompressor may restore the chroma and leave the name as it was.
        if layout.pixel_bytes >= 3 * pixels * instance.frames:
            options = options | {"photometric_interpretation": "YBR_FULL"}
        else:
            samples = 2
    bits = pixels * samples * options["bits_allocated"]
    if bits * instance.frames > 8 * layout.pixel_bytes:
        raise InputError("the object is truncated: it holds fewer pixels than its header states")
    # One-bit frames follow each other without padding (PS3.5 8.1.1), so one may start inside a byte.
    start, skip = divmod(index * bits, 8)
    length = -(-(skip + bits) // 8)
    if options["bits_allocated"] == 1:
        return _unpack(_read(file, layout.pixels_at + start, length), options, skip)
    return _decode(_read(file, layout.pixels_at + start, length + length % 2), layout.syntax, options)


def _unpack(packed: bytes | bytearray, options: dict[str, Any], skip: int = 0) -> Frame:
    rows, columns = options["rows"], options["columns"]
    if 8 * len(packed) < skip + rows * columns:
        raise _undecodable("a frame is too short")
    bits = np.unpackbits(np.frombuffer(packed, np.uint8), bitorder="little")
    return Frame(bits[skip : skip + rows * columns].reshape(rows, columns), "MONOCHROME2")


def _fragments_by_frame(file: IO[bytes], instance: Instance) -> list[list[tuple[int, int]]]:
    fragments = instance.layout.fragments
    if len(fragments) == instance.frames:
        return [[fragment] for fragment in fragments]
    groups: list[list[tuple[int, int]]] = []
    for start, length in fragments:
        if not groups or _read(file, start, 4).startswith((_JPEG_START, _JPEG2000_START)):
            groups.append([])
        groups[-1].append((start, length))
    if len(groups) < instance.frames:
        raise InputError(f"the object is truncated: it holds {len(groups)} of its {instance.frames} frames")
    return groups


def _decompress(data: bytes, syntax: uid.UID, options: dict[str, Any]) -> Frame:
    one_bit = options["bits_allocated"] == 1
    if syntax == FRAME_DEFLATE:
        length = options["rows"] * options["columns"] * options["samples_per_pixel"]
        data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(
            data, length * options["bits_allocated"] // 8 + 1
        )
        return _unpack(data, options) if one_bit else _decode(data, uid.ExplicitVRLittleEndian, options)
    if syntax == uid.RLELossless and one_bit:
        return _one_bit_rle(data[_RLE_HEADER_BYTES:], options)
    if syntax != uid.RLELossless and _coded_shape(data) != (options["rows"], options["columns"]):
        raise _undecodable("a compressed frame is not of the size that the header states")
    if syntax in _JPEG:
        return _by_libjpeg(data, syntax, options)
    if one_bit:
        options = options | {"bits_allocated": 8}
    return _decode(encapsulate([data]), syntax, options)


def _by_libjpeg(data: bytes, syntax: uid.UID, options: dict[str, Any]) -> Frame:
    """Of pydicom's plugins, GDCM aborts the process on a damaged frame, Pillow converts the colours of a
    stream with an Adobe marker without saying so, and the third is GPL."""
    import imagecodecs

    if _JPEG_END not in data:
        raise _undecodable("a frame is too short")
    photometric, coded, wanted = options["photometric_interpretation"].removesuffix("_422"), None, None
    if options["samples_per_pixel"] == 3:
        # A lossy stream's own markers say how its colours are coded more reliably than the header does.
        marked = b"JFIF\0" in data[:64] or b"Adobe" in data[:64]
        as_stored = syntax in _LOSSLESS_JPEG or (photometric == "RGB" and not marked)
        photometric, coded, wanted = (photometric, "RGB", "RGB") if as_stored else ("RGB", None, "RGB")
    try:
        values = imagecodecs.jpeg8_decode(data, colorspace=coded, outcolorspace=wanted)
    except (imagecodecs.Jpeg8Error, ValueError) as error:
        raise _undecodable(str(error)) from None
    options = options | {"planar_configuration": 0, "photometric_interpretation": photometric}
    native = values.astype(f"<u{max(options['bits_allocated'] // 8, 1)}", copy=False).tobytes()
    return _decode(native, uid.ExplicitVRLittleEndian, options)


def _one_bit_rle(segment: bytes, options: dict[str, Any]) -> Frame:
    """pydicom refuses these. Writers run-length code either a byte per pixel or the packed bits."""
    rows, columns = options["rows"], options["columns"]
    for length in (rows * columns, -(-rows * columns // 8)):
        with contextlib.suppress(ValueError):  # the segment is shorter than that
            values = np.asarray(Image.frombytes("L", (length, 1), segment, "packbits", "L"))
            if length == rows * columns:
                return Frame(values.reshape(rows, columns), "MONOCHROME2")
            return _unpack(values.tobytes(), options)
    raise _undecodable("a frame is too short")


def _coded_shape(data: bytes) -> tuple[int, ...] | None:
    """The rows and columns that a JPEG of any family declares, which is what its decoder would allocate."""
    try:
        if not data.startswith(_JPEG_START):
            right, bottom, left, top = struct.unpack_from(">4I", data, data.index(_JPEG2000_START) + 8)
            return bottom - top, right - left
        at = 2
        while data[at + 1] not in _FRAME_MARKERS:
            at += 1 if data[at + 1] == 0xFF else 2 + int.from_bytes(data[at + 2 : at + 4])
        return struct.unpack_from(">2H", data, at + 5)
    except (IndexError, ValueError, struct.error):
        return None


def _decode(data: bytes | bytearray, syntax: uid.UID, options: dict[str, Any]) -> Frame:
    try:
        values, result = get_decoder(syntax).as_array(
            data, index=0, raw=True, decoding_plugin=_PLUGINS[syntax], **options
        )
    except Exception as error:  # noqa: BLE001 (the boundary with the decoders, which raise anything)
        raise _undecodable(" ".join(str(error).split())[-160:]) from None
    return Frame(values, str(result["photometric_interpretation"]))


def _undecodable(cause: str) -> InputError:
    return InputError(f"the pixels are damaged and cannot be decoded: {cause}")

"""The parts of a multipart body, one after another, none of them ever whole in memory."""

from collections.abc import Iterable, Iterator

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError

from thyrad_service.web.errors import Refusal


class BrokenBody(Refusal):
    status = 400


def parts(chunks: Iterable[bytes], boundary: bytes) -> Iterator[Iterator[bytes]]:
    """A part that is cut off raises `BrokenBody` instead of ending."""
    pieces = _pieces(chunks, boundary)
    for _beginning in pieces:
        part = iter(pieces.__next__, b"")
        yield part
        for _unread in part:
            pass


def _pieces(chunks: Iterable[bytes], boundary: bytes) -> Iterator[bytes]:
    """The content of each part, between two empty pieces."""
    ready: list[bytes] = []
    ended = []

    def on_data(data: bytes, start: int, end: int) -> None:
        if end > start:
            ready.append(data[start:end])

    try:
        parser = MultipartParser(
            boundary,
            {
                "on_headers_finished": lambda: ready.append(b""),
                "on_part_data": on_data,
                "on_part_end": lambda: ready.append(b""),
                "on_end": lambda: ended.append(True),
            },
        )
        for chunk in chunks:
            parser.write(chunk)
            yield from ready
            ready.clear()
    except FormParserError:
        raise BrokenBody("The body is not valid multipart/related.") from None
    if not ended:
        raise BrokenBody("The body ends before its last boundary.")

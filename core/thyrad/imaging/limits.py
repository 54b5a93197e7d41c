"""The stated limits on input, each well above real use. Past one, input is refused before it is unpacked."""

from thyrad.errors import LimitError

MIB = 2**20
GIB = 2**30

MAX_OBJECT_BYTES = 4 * GIB
MAX_HEADER_BYTES = 128 * MIB  # everything before the pixels; also a whole deflated object, once inflated
MAX_ELEMENTS = 2_000_000  # in one header, or one sequence
MAX_ITEMS = 100_000  # elements of one data set, or items of one sequence
MAX_SR_DEPTH = 32  # content items within content items
MAX_NESTING = MAX_SR_DEPTH + 8  # sequences within sequences

MAX_FRAME_PIXELS = 4096 * 4096
MAX_FRAMES = 50_000
MAX_DECODED_BYTES = 32 * GIB  # of one object, which is only ever decoded a frame at a time
MAX_VOXELS = 128 * MIB  # of a PET view, and of one segment's frames once cropped
MAX_SEGMENTS = 1_000  # in one SEG or RTSTRUCT
MAX_SEGMENT_PIXELS = GIB  # in the frames of one segment, or of a label map
MAX_VIEWS = 100  # in one study
MAX_STUDY_VOXELS = 512 * MIB  # in all the views of one study
MAX_OUTLINE_POINTS = 200_000

MAX_ZIP_MEMBERS = 1_000_000
MAX_ZIP_EXPANSION = 200  # of the whole archive, once it unpacks to more than ZIP_ALLOWANCE_BYTES
ZIP_ALLOWANCE_BYTES = 256 * MIB  # masks and phantoms are mostly zeros, and shrink a thousandfold


def check(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise LimitError(f"too many {what}: {amount:,}, where the limit is {limit:,}")

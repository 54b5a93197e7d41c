"""The SOP classes and transfer syntaxes that the listener accepts."""

from collections.abc import Sequence

from pydicom import uid
from pydicom.uid import UID

VERIFICATION = UID("1.2.840.10008.1.1")

# Every class under this root is accepted, so that a PACS may forward whole studies. Those that are not
# in `thyrad.imaging.STORAGE_CLASSES` are acknowledged and let go.
STORAGE_ROOT = "1.2.840.10008.5.1.4.1.1."

# Best first. Within a tier the sender's order decides. A sender that offers a lossy syntax beside a
# lossless one might compress to suit us, which would change the texture that the models read.
SYNTAX_TIERS = (
    (
        uid.ExplicitVRLittleEndian,
        uid.RLELossless,
        uid.JPEGLossless,
        uid.JPEGLosslessSV1,
        uid.JPEGLSLossless,
        uid.JPEG2000Lossless,
        uid.HTJ2KLossless,
        uid.HTJ2KLosslessRPCL,
    ),
    (uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian, uid.DeflatedExplicitVRLittleEndian),
    (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLSNearLossless, uid.JPEG2000, uid.HTJ2K),
    tuple(uid.MPEGTransferSyntaxes),  # kept, so that the study can say why its clip was not read
)

TRANSFER_SYNTAXES = {syntax: tier for tier, syntaxes in enumerate(SYNTAX_TIERS) for syntax in syntaxes}


def is_storable(sop_class_uid: str) -> bool:
    return sop_class_uid.startswith(STORAGE_ROOT)


def best_syntax(offered: Sequence[UID]) -> UID | None:
    known = [syntax for syntax in offered if syntax in TRANSFER_SYNTAXES]
    return min(known, key=TRANSFER_SYNTAXES.__getitem__, default=None)

"""Answering an A-ASSOCIATE-RQ (PS3.8 9.3.2 to 9.3.4), with pynetdicom's codecs."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache

from pydicom.uid import UID
from pynetdicom import PYNETDICOM_IMPLEMENTATION_UID
from pynetdicom.pdu import A_ASSOCIATE_AC, A_ASSOCIATE_RJ, A_ASSOCIATE_RQ
from pynetdicom.pdu_primitives import ImplementationVersionNameNotification
from pynetdicom.presentation import PresentationContext

from thyrad import __version__
from thyrad_service.listener import accepted

IMPLEMENTATION_CLASS_UID = PYNETDICOM_IMPLEMENTATION_UID
IMPLEMENTATION_VERSION = f"THYRAD_{__version__}"[:16]
MAXIMUM_PDU_BYTES = 1 << 20

_ACCEPTANCE, _CLASS_NOT_SUPPORTED, _SYNTAXES_NOT_SUPPORTED = 0, 3, 4


class Rejection(Enum):
    """Result, source and reason (PS3.8 table 9-21)."""

    UNKNOWN_CALLER = (1, 1, 3)
    WRONG_CALLED_AE_TITLE = (1, 1, 7)
    TOO_MANY_ASSOCIATIONS = (2, 3, 2)

    def encode(self) -> bytes:
        pdu = A_ASSOCIATE_RJ()
        pdu.result, pdu.source, pdu.reason_diagnostic = self.value
        return pdu.encode()


@dataclass(frozen=True)
class Agreement:
    calling_ae_title: str
    called_ae_title: str
    syntaxes: Mapping[int, UID]  # by the id of each accepted presentation context
    rejected: tuple[str, ...]  # the other contexts, described
    answer: bytes  # the A-ASSOCIATE-AC


# A sender makes the same request every time, and decoding its 128 contexts costs as much as storing
# dozens of images.
@lru_cache(maxsize=32)
def negotiate(request_pdu: bytes) -> Agreement:
    pdu = A_ASSOCIATE_RQ()
    pdu.decode(request_pdu)
    association = pdu.to_primitive()
    offers = association.presentation_context_definition_list
    contexts = [_judge(offer) for offer in offers]

    version = ImplementationVersionNameNotification()
    version.implementation_version_name = IMPLEMENTATION_VERSION
    association.user_information = [version]
    association.maximum_length_received = MAXIMUM_PDU_BYTES
    association.implementation_class_uid = IMPLEMENTATION_CLASS_UID
    association.presentation_context_definition_results_list = contexts
    association.result = _ACCEPTANCE
    return Agreement(
        calling_ae_title=association.calling_ae_title.strip(),
        called_ae_title=association.called_ae_title.strip(),
        syntaxes={c.context_id or 0: c.transfer_syntax[0] for c in contexts if c.result == _ACCEPTANCE},
        rejected=tuple(
            f"{offer.abstract_syntax} in {', '.join(offer.transfer_syntax)}: {context.status}"
            for offer, context in zip(offers, contexts, strict=True)
            if context.result != _ACCEPTANCE
        ),
        answer=A_ASSOCIATE_AC(association).encode(),
    )


def _judge(offer: PresentationContext) -> PresentationContext:
    context, sop_class = PresentationContext(), offer.abstract_syntax or ""
    syntax = accepted.best_syntax(offer.transfer_syntax)
    context.context_id = offer.context_id
    context.transfer_syntax = [syntax or accepted.SYNTAX_TIERS[0][0]]  # not significant in a rejection
    if sop_class != accepted.VERIFICATION and not accepted.is_storable(sop_class):
        context.result = _CLASS_NOT_SUPPORTED
    else:
        context.result = _ACCEPTANCE if syntax else _SYNTAXES_NOT_SUPPORTED
    return context

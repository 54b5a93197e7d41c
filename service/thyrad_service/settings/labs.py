"""Settings of the HL7 listener, which takes laboratory results."""

from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, Field, IPvAnyNetwork, model_validator

from thyrad.facts.labs import ANALYTES
from thyrad_service.settings.peers import is_loopback


def _analyte(name: str) -> str:
    if name.lower() not in ANALYTES:
        raise ValueError(f"{name!r} is not a lab value; use one of {', '.join(ANALYTES)}")
    return name.lower()


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"{name!r} is not a character set; try utf-8, latin-1 or cp1252") from None
    return name


class LabSettings(BaseModel):
    hl7_port: int | None = Field(
        default=None, ge=1, le=65535, description="The port for HL7 results. If unset, none are taken."
    )
    hl7_host: str = Field(
        default="127.0.0.1",
        description="The address on which HL7 is taken. Any but loopback needs `hl7_senders`.",
    )
    hl7_senders: list[IPvAnyNetwork] = Field(
        default=[],
        description="The addresses and networks that may send HL7. If empty, any program on this machine.",
    )
    hl7_tls: bool = Field(
        default=False, description="Whether HL7 needs TLS, and a certificate that `tls_ca` trusts."
    )
    hl7_idle_timeout_s: float = Field(
        default=600, gt=0, description="How long an HL7 connection may go without a whole message."
    )
    hl7_encoding: Annotated[str, AfterValidator(_encoding)] = Field(
        default="utf-8", description="The character set of messages that name none in MSH-18."
    )
    hl7_issuers: dict[str, str] = Field(
        default={},
        description="By HL7 assigning authority, the Issuer of Patient ID in DICOM, where the two differ.",
    )
    hl7_codes: dict[str, Annotated[str, AfterValidator(_analyte)]] = Field(
        default={}, description="By the laboratory's own test code, the lab value that it stands for."
    )

    @model_validator(mode="after")
    def _senders_are_known(self) -> Self:
        if not is_loopback(self.hl7_host) and not self.hl7_senders:
            raise ValueError("hl7_host is open to other machines, so hl7_senders must say who may send")
        return self

"""Settings of the listener, and of the archives to which reports go."""

from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, Field, FilePath, model_validator

from thyrad_service.settings.peers import AeTitle, Caller, Peer, is_loopback

PACS = "pacs"  # the name of the main destination


def _caller(text: str) -> str:
    Caller.parse(text)
    return text


class DicomSettings(BaseModel):
    ae_title: AeTitle = Field(default="THYRAD", description="The AE title of the service.")
    dicom_host: str = Field(
        default="127.0.0.1",
        description="The address on which the listener listens. Any but loopback needs `allowed_callers`.",
    )
    dicom_port: int = Field(default=11112, ge=1, le=65535, description="The listener's port.")
    allowed_callers: list[Annotated[str, AfterValidator(_caller)]] = Field(
        default=[],
        description="Who may send, as AET@address or AET@network/bits; `*` is any AE title. "
        "If empty, any program on this machine.",
    )
    max_associations: int = Field(
        default=200, ge=1, description="How many senders are served at once. Others are told to try again."
    )
    idle_timeout_s: float = Field(
        default=60, gt=0, description="How long a peer may stay silent before its connection is dropped."
    )
    settle_s: float = Field(
        default=0, ge=0, description="How long to wait after a study's last object before scoring it."
    )

    dicom_tls: bool = Field(
        default=False,
        description="Whether the listener speaks TLS only, to callers whose certificate `tls_ca` trusts.",
    )
    tls_certificate: FilePath | None = Field(
        default=None, description="The PEM certificate chain that the service shows to callers and archives."
    )
    tls_key: FilePath | None = Field(default=None, description="The PEM private key of `tls_certificate`.")
    tls_ca: FilePath | None = Field(
        default=None,
        description="The PEM certificates by which peers are trusted. For archives, the system's if unset.",
    )

    pacs: Peer | None = Field(
        default=None,
        description="Where reports go: AET@host:port, tls://AET@host:port, or a DICOMweb root URL.",
    )
    destinations: dict[Annotated[str, Field(pattern=r"^[\w-]{1,64}$")], Peer] = Field(
        default={}, description="By name, further archives that get every report."
    )
    fetch_from: Peer | None = Field(
        default=None,
        description="The archive to ask, by C-MOVE or WADO-RS, for images that an outline lacks.",
    )
    fetch_after_s: float = Field(
        default=5, ge=0, description="How long missing images may take to come unasked."
    )
    shadow: bool = Field(default=False, description="Score every study, and send nothing to any archive.")
    key_images: bool = Field(
        default=True, description="Follow each report with a picture of each nodule and its summary."
    )

    @model_validator(mode="after")
    def _is_safe_and_whole(self) -> Self:
        if not is_loopback(self.dicom_host) and not self.allowed_callers:
            raise ValueError("dicom_host is open to other machines, so allowed_callers must say who may send")
        if (self.tls_certificate is None) != (self.tls_key is None):
            raise ValueError("tls_certificate and tls_key go together")
        if self.dicom_tls and not (self.tls_certificate and self.tls_ca):
            raise ValueError("dicom_tls needs tls_certificate, tls_key and tls_ca")
        if self.pacs and PACS in self.destinations:
            raise ValueError(f"the destination {PACS!r} is set twice")
        return self

    @property
    def recipients(self) -> dict[str, Peer]:
        """By name, every archive to which reports are sent."""
        return {} if self.shadow else ({PACS: self.pacs} if self.pacs else {}) | self.destinations

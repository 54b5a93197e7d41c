"""Other machines, as the settings name them."""

import ipaddress
import re
from dataclasses import dataclass
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr, model_validator

_DIMSE_ADDRESS = re.compile(r"(?P<tls>tls://)?(?P<ae_title>.+)@\[?(?P<host>[^\s@/\[\]]+)\]?:(?P<port>\d+)")


def _ae_title(text: str) -> str:
    title = text.strip()
    if not re.fullmatch(r"[ -\[\]-~]{1,16}", title):  # PS3.5 6.2
        raise ValueError(f"{text!r} is not an AE title: 1 to 16 ASCII characters, with no backslash")
    return title


AeTitle = Annotated[str, AfterValidator(_ae_title)]


@dataclass(frozen=True)
class DimseAddress:
    ae_title: str
    host: str
    port: int
    tls: bool = False

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _DIMSE_ADDRESS.fullmatch(text)
        if not match or not 0 < int(match["port"]) < 65536:
            raise ValueError("a peer is AET@host:port, tls://AET@host:port or the URL of a DICOMweb service")
        return cls(_ae_title(match["ae_title"]), match["host"], int(match["port"]), bool(match["tls"]))


class Peer(BaseModel):
    """An archive. The settings give its address alone, or a table of these fields."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    address: str = Field(description="AET@host:port, tls://AET@host:port, or a DICOMweb root URL.")
    authorization: SecretStr | None = Field(
        default=None, description="For DICOMweb, the Authorization header, such as `Bearer ...`."
    )

    @model_validator(mode="before")
    @classmethod
    def _from_address(cls, value: Any) -> Any:
        return {"address": value.strip()} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _address_is_whole(self) -> Self:
        if self.dimse is None and (not (url := urlsplit(self.address)).hostname or url.username):
            raise ValueError("a DICOMweb URL needs a host, and its password belongs in `authorization`")
        return self

    @property
    def dimse(self) -> DimseAddress | None:
        """None for a DICOMweb service."""
        return None if self.address.startswith(("http://", "https://")) else DimseAddress.parse(self.address)


@dataclass(frozen=True)
class Caller:
    """An entry of the allow-list."""

    ae_title: str
    network: ipaddress.IPv4Network | ipaddress.IPv6Network

    @classmethod
    def parse(cls, text: str) -> Self:
        ae_title, at, network = text.rpartition("@")
        if not at:
            raise ValueError(f"{text!r} is not AET@address, such as PACS@10.0.0.5 or *@10.0.8.0/24")
        return cls(_ae_title(ae_title), ipaddress.ip_network(network.strip(), strict=False))

    def admits(self, ae_title: str, address: str) -> bool:
        ip = ipaddress.ip_address(address)
        return self.ae_title in ("*", ae_title) and (getattr(ip, "ipv4_mapped", None) or ip) in self.network


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"

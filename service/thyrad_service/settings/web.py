"""Settings of the pages and the HTTP API."""

from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, Field, model_validator

_DEFAULT_PORTS = {"http": ":80", "https": ":443"}
_EVERY_ADDRESS = ("0.0.0.0", "::")


def _origin(text: str) -> str:
    """An origin as a browser spells it (RFC 6454 6.2), since it is compared as text."""
    url = urlsplit(text.lower())
    if url.scheme not in _DEFAULT_PORTS or not url.hostname or url.path.strip("/") or "*" in text:
        raise ValueError(f"{text!r} is not an origin, such as https://viewer.example.org:3000")
    return f"{url.scheme}://{url.netloc.removesuffix(_DEFAULT_PORTS[url.scheme])}"


def _host_name(text: str) -> str:
    if not text or urlsplit(f"//{_in_url(text)}").hostname != text.lower() or "*" in text:
        raise ValueError(f"{text!r} is not a host name or an address; leave out the scheme and the port")
    return text.lower()


def _in_url(host: str) -> str:
    return f"[{host}]" if host.count(":") > 1 else host


class WebSettings(BaseModel):
    http_host: str = Field(default="127.0.0.1", description="The address on which the web part listens.")
    http_port: int = Field(default=8080, ge=1, le=65535, description="The port of the pages and the API.")
    http_names: list[Annotated[str, AfterValidator(_host_name)]] = Field(
        default=[],
        description="The names and addresses by which other machines reach the web part. Others are refused.",
    )
    http_certificate: Path | None = Field(
        default=None, description="A PEM certificate chain. With `http_key`, it turns HTTPS on."
    )
    http_key: Path | None = Field(default=None, description="The PEM private key of `http_certificate`.")
    viewer_origins: list[Annotated[str, AfterValidator(_origin)]] = Field(
        default=[], description="The origins of viewers, such as OHIF, that may call the API with a token."
    )
    session_hours: float = Field(default=12, gt=0, description="How long a login lasts.")

    @model_validator(mode="after")
    def _certificate_has_its_key(self) -> Self:
        if (self.http_certificate is None) != (self.http_key is None):
            raise ValueError("HTTPS needs both http_certificate and http_key")
        return self

    @property
    def web_url(self) -> str:
        """Where a browser finds the pages."""
        own = "localhost" if self.http_host in _EVERY_ADDRESS else self.http_host
        host = self.http_names[0] if self.http_names else own
        return f"{'https' if self.http_certificate else 'http'}://{_in_url(host)}:{self.http_port}"

    @property
    def allowed_hosts(self) -> list[str]:
        """What a request's Host header may name."""
        own = [] if self.http_host in _EVERY_ADDRESS else [self.http_host]
        return [_in_url(host) for host in ("localhost", "127.0.0.1", "::1", *own, *self.http_names)]

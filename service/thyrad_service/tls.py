"""TLS for DICOM, in both directions: version 1.2 or later, and a certificate on each side."""

import ssl

from thyrad.errors import InputError
from thyrad_service.settings import Settings


def listening_context(settings: Settings) -> ssl.SSLContext:
    context = _context(settings, ssl.Purpose.CLIENT_AUTH)
    context.verify_mode = ssl.CERT_REQUIRED
    return context


def calling_context(settings: Settings) -> ssl.SSLContext:
    """The archive's certificate must be trusted, and must name the host in its address."""
    return _context(settings, ssl.Purpose.SERVER_AUTH)


def _context(settings: Settings, purpose: ssl.Purpose) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(purpose, cafile=settings.tls_ca)
        if settings.tls_certificate:
            # An empty password, or OpenSSL would stop to ask at the terminal.
            context.load_cert_chain(settings.tls_certificate, settings.tls_key, password="")
    except OSError as error:
        raise InputError(
            f"tls_ca, tls_certificate and tls_key must be PEM, the key matching and unencrypted: {error}"
        ) from None
    return context

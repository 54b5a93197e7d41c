"""What keeps other sites' pages away from thyrad, on loopback as anywhere else."""

from collections.abc import Collection

from fastapi import FastAPI
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.cors import CORSMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from thyrad_service.settings.web import WebSettings

_RESPONSE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'self'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def guard(app: FastAPI, settings: WebSettings) -> None:
    # The last one added sees a request first.
    app.add_middleware(
        CORSMiddleware,
        allow_origins=settings.viewer_origins,
        allow_methods=["*"],
        allow_headers=["Authorization"],
    )
    app.add_middleware(_OriginGuard, viewer_origins=settings.viewer_origins)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=settings.allowed_hosts, www_redirect=False)


def from_another_origin(headers: Headers) -> bool:
    """Whether a browser says that some other origin's page made this request.

    A cookie's SameSite cannot tell: every port of a host is one site.
    """
    if "origin" in headers:
        # The scheme is left out, since a proxy in front may have ended TLS.
        return headers["origin"].partition("://")[2].lower() != headers["host"].lower()
    return headers.get("sec-fetch-site", "none") not in ("none", "same-origin")


class _OriginGuard:
    """Refuses what an unlisted origin sends, but for a link followed; and restricts every response."""

    def __init__(self, app: ASGIApp, viewer_origins: Collection[str]) -> None:
        self._app = app
        self._viewer_origins = viewer_origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_restricted(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _RESPONSE_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app = self._app
        if scope["type"] == "http" and self._is_unlisted(Headers(scope=scope)):
            app = JSONResponse({"detail": "This origin is not listed in viewer_origins."}, 403)
        await app(scope, receive, send_restricted)

    def _is_unlisted(self, headers: Headers) -> bool:
        origin = headers.get("origin")
        return origin is not None and origin not in self._viewer_origins and from_another_origin(headers)

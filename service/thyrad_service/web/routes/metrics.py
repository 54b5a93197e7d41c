"""Prometheus' endpoint, which says nothing of any patient."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from thyrad_service.ops.metrics import Metrics
from thyrad_service.settings.peers import is_loopback
from thyrad_service.web.access import TheStore, Token, caller_of, needs
from thyrad_service.web.roles import Role

router = APIRouter(tags=["Health"])


@router.get("/metrics", response_class=Response)
def metrics(store: TheStore, token: Token) -> Response:
    """Counts and waiting times of the whole installation. If other machines can ask, it needs a monitor."""
    if store.settings.http_names or not is_loopback(store.settings.http_host):  # a name may be a proxy's
        needs(Role.MONITOR)(caller_of(store, token))
    return Response(generate_latest(Metrics(store)), media_type=CONTENT_TYPE_LATEST)

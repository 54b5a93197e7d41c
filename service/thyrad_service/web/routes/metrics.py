"""Prometheus' endpoint. Like the probes, it needs no login and says nothing of any patient."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from thyrad_service.ops.metrics import Metrics
from thyrad_service.web.access import TheStore

router = APIRouter(tags=["Health"])


@router.get("/metrics", response_class=Response)
def metrics(store: TheStore) -> Response:
    """Counts and waiting times of the whole installation, in Prometheus' text format."""
    return Response(generate_latest(Metrics(store)), media_type=CONTENT_TYPE_LATEST)

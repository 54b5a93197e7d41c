"""Probes, which need no login and say nothing of any patient."""

from fastapi import APIRouter, Response

from thyrad_service import readiness
from thyrad_service.web.access import TheStore

router = APIRouter(tags=["Health"])


@router.get("/healthz")
async def health() -> dict[str, bool]:
    """The web part is running."""
    return {"alive": True}


@router.get("/readyz", responses={503: {"description": "Not ready; `problems` says why."}})
def ready(store: TheStore, response: Response) -> dict[str, bool | list[str]]:
    """A study sent now would be scored."""
    problems = readiness.problems(store)
    response.status_code = 503 if problems else 200
    return {"ready": not problems, "problems": problems}

"""The web application, put together."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from thyrad import __version__
from thyrad.errors import InputError
from thyrad_service.store import Store, Unavailable
from thyrad_service.web.errors import Refusal
from thyrad_service.web.guards import guard
from thyrad_service.web.routes import edits, health, history, metrics, pages, session, stow, studies
from thyrad_viewer import STATIC

MAX_BODY_BYTES = 1 << 20  # but for DICOM objects


def create_app(store: Store) -> FastAPI:
    app = FastAPI(
        title="thyrad",
        version=__version__,
        description="For research use; not a medical device.",
        openapi_url="/api/openapi.json",
        docs_url=None,  # both of these pages load scripts from the internet
        redoc_url=None,
        max_body_size=MAX_BODY_BYTES,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # a URL may hold a patient's name
    )
    app.state.store = store
    for module in (studies, edits, history, stow, session, health, metrics, pages):
        app.include_router(module.router)
    app.mount("/viewer", StaticFiles(directory=STATIC))
    app.add_exception_handler(InputError, _refused)
    app.add_exception_handler(RequestValidationError, _malformed)
    app.add_exception_handler(Unavailable, _unavailable)
    guard(app, store.settings)
    return app


async def _refused(_: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, error.status if isinstance(error, Refusal) else 422)


async def _malformed(_: Request, error: Exception) -> JSONResponse:
    """One sentence, as for every other error, and without the input, which may be a password."""
    assert isinstance(error, RequestValidationError)
    faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:5])
    return JSONResponse({"detail": "; ".join(faults)}, 422)


async def _unavailable(_: Request, __: Exception) -> JSONResponse:
    return JSONResponse({"detail": "The database cannot be reached."}, 503, {"Retry-After": "5"})

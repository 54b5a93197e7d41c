"""The pages. They are one static shell with no patient data; its scripts ask the API for that."""

from fastapi import APIRouter
from fastapi.responses import FileResponse

from thyrad_viewer import STATIC

router = APIRouter(include_in_schema=False)


@router.get("/")
@router.get("/account")
@router.get("/open")
@router.get("/studies/{study_uid}")
async def shell() -> FileResponse:
    return FileResponse(STATIC / "index.html")

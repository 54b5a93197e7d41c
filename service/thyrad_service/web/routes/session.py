"""Logging in and out."""

from fastapi import APIRouter, HTTPException, Request, Response

from thyrad_service.store import Store
from thyrad_service.web import accounts, passwords
from thyrad_service.web.access import Anyone, TheStore, Token, cookie_name
from thyrad_service.web.accounts import Caller
from thyrad_service.web.bodies import Link, Login, NewPassword
from thyrad_service.web.guards import from_another_origin

router = APIRouter(prefix="/api/session", tags=["Session"])


@router.get("")
def who_am_i(caller: Anyone) -> Caller:
    return caller


@router.get("/setup")
def setup(store: TheStore) -> dict[str, bool]:
    """Whether there is anyone who could log in."""
    with store.read() as db:
        return {"has_users": bool(accounts.every(db, program=False))}


@router.post("", status_code=204)
def log_in(body: Login | Link, store: TheStore, request: Request, response: Response) -> None:
    """For thyrad's own pages: the login is kept in a cookie."""
    if from_another_origin(request.headers):
        raise HTTPException(403, "A page on another origin uses a token.")
    if isinstance(body, Link):
        token = accounts.log_in_by_link(store, body.link)
    else:
        token = accounts.log_in(store, body.name, body.password)
    _set_cookie(store, request, response, token)


@router.post("/token")
def log_in_for_token(body: Login, store: TheStore) -> dict[str, str]:
    """For a viewer on another origin: a token that lasts as long as a login, in the reader's own name."""
    return {"token": accounts.log_in(store, body.name, body.password)}


@router.delete("", status_code=204)
def log_out(caller: Anyone, token: Token, store: TheStore, response: Response) -> None:
    _refuse_programs(caller)
    with store.write() as db:
        accounts.revoke(db, token)
    response.delete_cookie(cookie_name(store))


@router.put("/password", status_code=204)
def change_password(
    body: NewPassword, caller: Anyone, store: TheStore, request: Request, response: Response
) -> None:
    """Ends the person's other logins."""
    _refuse_programs(caller)
    if caller.has_password:
        accounts.check_password(store, caller.name, body.current)
    password_hash = passwords.hash_password(body.new)
    with store.write() as db:
        account = accounts.find(db, caller.name)
        accounts.set_password(db, caller.name, account, password_hash)
        token = accounts.issue(db, account, store.settings.session_hours)
    _set_cookie(store, request, response, token)


def _refuse_programs(caller: Caller) -> None:
    if caller.program:
        raise HTTPException(403, "A program has no login; use `thyrad tokens`.")


def _set_cookie(store: Store, request: Request, response: Response, token: str) -> None:
    # The browser's word for the scheme holds behind a proxy too.
    secure = request.headers.get("origin", str(request.url)).startswith("https:")
    response.set_cookie(cookie_name(store), token, httponly=True, samesite="strict", secure=secure)

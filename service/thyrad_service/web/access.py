"""What a route is given: the store, and a caller who may use the route."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from thyrad_service.store import Store
from thyrad_service.web import accounts
from thyrad_service.web.accounts import Caller
from thyrad_service.web.guards import from_another_origin
from thyrad_service.web.roles import Role

_bearer = HTTPBearer(
    auto_error=False, description="From `thyrad tokens add`, or from POST /api/session/token."
)


async def _store(request: Request) -> Store:
    store: Store = request.app.state.store
    return store


TheStore = Annotated[Store, Depends(_store)]


def cookie_name(store: Store) -> str:
    # Browsers share cookies between ports, and a demo must not log its user out of the service.
    return f"thyrad_{store.settings.http_port}"


async def _token(
    request: Request,
    store: TheStore,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)],
) -> str:
    if bearer:
        return bearer.credentials
    return "" if from_another_origin(request.headers) else request.cookies.get(cookie_name(store), "")


Token = Annotated[str, Depends(_token)]


def caller_of(store: TheStore, token: Token) -> Caller:
    with store.read() as db:
        caller = accounts.identify(db, token)
    if caller is None:
        raise HTTPException(401, "Log in, or send a token.", {"WWW-Authenticate": "Bearer"})
    return caller


Anyone = Annotated[Caller, Depends(caller_of)]


def needs(role: Role) -> Callable[[Caller], Caller]:
    def check(caller: Anyone) -> Caller:
        if not caller.role.includes(role):
            raise HTTPException(403, f"This needs the role {role}.")
        return caller

    return check


Reader = Annotated[Caller, Depends(needs(Role.READER))]
Admin = Annotated[Caller, Depends(needs(Role.ADMIN))]
Sender = Annotated[Caller, Depends(needs(Role.SENDER))]

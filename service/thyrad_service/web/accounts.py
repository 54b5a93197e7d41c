"""People, programs and the secrets by which they are known. No account exists until someone adds one."""

import datetime as dt
import hashlib
import re
import secrets
from dataclasses import dataclass
from urllib.parse import urlencode

from sqlalchemy import delete, or_, select
from sqlalchemy.orm import Session

from thyrad.errors import InputError
from thyrad_service.store import Store
from thyrad_service.store.columns import now
from thyrad_service.store.studies import audit
from thyrad_service.web import passwords
from thyrad_service.web.errors import TooManyTries, WrongLogin
from thyrad_service.web.roles import Role
from thyrad_service.web.tables import AccountRow, SecretKind, SecretRow

LINK_HOURS = 24
_FREE_TRIES = 10
_PAUSE = dt.timedelta(minutes=1)  # between the tries after those


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role
    program: bool
    has_password: bool


def add(db: Session, actor: str, name: str, role: Role, *, program: bool = False) -> AccountRow:
    if not re.fullmatch(r"\w[\w.@-]{0,63}", name):
        raise InputError("a name has up to 64 letters, digits and any of . @ - _")
    if _named(db, name):
        raise InputError(f"the name {name} is taken")
    db.add(account := AccountRow(name=name.casefold(), role=role, program=program))
    db.flush()
    audit(db, actor, "account.add", name=account.name, role=role, program=program)
    return account


def find(db: Session, name: str, *, program: bool = False) -> AccountRow:
    account = _named(db, name)
    if account is None or account.program != program:
        raise InputError(f"there is no {'token' if program else 'user'} named {name}")
    return account


def every(db: Session, *, program: bool) -> list[AccountRow]:
    return list(db.scalars(select(AccountRow).filter_by(program=program).order_by(AccountRow.name)))


def remove(db: Session, actor: str, account: AccountRow) -> None:
    db.delete(account)
    audit(db, actor, "account.remove", name=account.name)


def set_role(db: Session, actor: str, account: AccountRow, role: Role) -> None:
    account.role = role
    audit(db, actor, "account.role", name=account.name, role=role)


def set_password(db: Session, actor: str, account: AccountRow, password_hash: str | None) -> None:
    """Set or clear it, which ends the account's logins and links."""
    account.password_hash, account.tries = password_hash, 0
    db.execute(delete(SecretRow).filter_by(account_id=account.id))
    audit(db, actor, "account.password" if password_hash else "account.reset", name=account.name)


def issue(db: Session, account: AccountRow, hours: float | None, kind: SecretKind = SecretKind.TOKEN) -> str:
    """A new secret. With no `hours`, it lasts as long as the account."""
    secret = f"thyrad_{secrets.token_urlsafe(32)}"
    expires_at = None if hours is None else now() + dt.timedelta(hours=hours)
    db.execute(delete(SecretRow).where(SecretRow.expires_at < now()))
    db.add(SecretRow(digest=_digest(secret), account_id=account.id, kind=kind, expires_at=expires_at))
    return secret


def revoke(db: Session, secret: str) -> None:
    db.execute(delete(SecretRow).filter_by(digest=_digest(secret)))


def link(db: Session, account: AccountRow, web_url: str, page: str = "/account") -> str:
    """An address that logs the person in and opens `page`. The secret is in the fragment, which a
    browser sends to no server or proxy."""
    secret = issue(db, account, LINK_HOURS, SecretKind.LINK)
    return f"{web_url}{page}#{urlencode({'link': secret})}"


def demo_link(store: Store, page: str = "/") -> str:
    """A link for the demo's user, who has no password."""
    with store.write() as db:
        account = _named(db, "demo") or add(db, "demo", "demo", Role.ADMIN)
        return link(db, account, store.settings.web_url, page)


def identify(db: Session, token: str) -> Caller | None:
    account = _holder(db, token, SecretKind.TOKEN)
    if account is None:
        return None
    return Caller(account.name, account.role, account.program, account.password_hash is not None)


def log_in_by_link(store: Store, secret: str) -> str:
    with store.write() as db:
        account = _holder(db, secret, SecretKind.LINK)
        if account is None:
            raise WrongLogin("This link has expired or has been used. Log in, or ask for a new link.")
        return _start_session(store, db, account)


def log_in(store: Store, name: str, password: str) -> str:
    checked = check_password(store, name, password)
    with store.write() as db:
        account = _named(db, name)
        if account is None or account.password_hash != checked:
            raise WrongLogin("The password has just been changed.")
        return _start_session(store, db, account)


def check_password(store: Store, name: str, password: str) -> str:
    """The stored hash, if the password is right. Hashing is slow, so it happens outside any transaction."""
    with store.write() as db:
        account = _named(db, name, lock=True)
        if account:
            if account.tries >= _FREE_TRIES and account.tried_at and now() < account.tried_at + _PAUSE:
                raise TooManyTries("Too many wrong passwords. Try again in a minute.")
            # Counted beforehand, or many tries at once would all pass the check above.
            account.tries, account.tried_at = account.tries + 1, now()
    stored = account.password_hash if account else None
    if passwords.matches(password, stored) and stored:
        return stored
    if account:  # an unknown name may be a password typed in the wrong field
        with store.write() as db:
            audit(db, account.name, "login.refused")
    raise WrongLogin("The name or the password is wrong.")


def _start_session(store: Store, db: Session, account: AccountRow) -> str:
    account.tries = 0
    audit(db, account.name, "login")
    return issue(db, account, store.settings.session_hours)


def _named(db: Session, name: str, *, lock: bool = False) -> AccountRow | None:
    query = select(AccountRow).filter_by(name=name.strip().casefold())
    return db.scalar(query.with_for_update() if lock else query)


def _holder(db: Session, secret: str, kind: SecretKind) -> AccountRow | None:
    current = or_(SecretRow.expires_at.is_(None), SecretRow.expires_at > now())
    query = select(AccountRow).join(SecretRow).filter_by(digest=_digest(secret), kind=kind)
    return db.scalar(query.where(current))


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()

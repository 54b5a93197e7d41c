"""Passwords, stored as scrypt hashes that name their own cost."""

import hashlib
import hmac
import secrets
import threading
import unicodedata

from thyrad.errors import InputError

SHORTEST = 12
_COST = (2**15, 8, 3)  # N, r and p: one of the equal choices in OWASP's Password Storage Cheat Sheet
_one_at_a_time = threading.Lock()  # each hash takes 32 MiB, and anyone may ask for one


def hash_password(password: str) -> str:
    if len(password) < SHORTEST:
        raise InputError(f"A password needs at least {SHORTEST} characters.")
    return _hash(password, secrets.token_hex(16), *_COST)


def matches(password: str, stored: str | None) -> bool:
    """Takes as long with no stored hash, so that the time does not tell which names exist."""
    if stored is None:
        _hash(password, "00", *_COST)
        return False
    _, n, r, p, salt, _ = stored.split("$")
    return hmac.compare_digest(_hash(password, salt, int(n), int(r), int(p)), stored)


def _hash(password: str, salt: str, n: int, r: int, p: int) -> str:
    # Keyboards differ in how they compose an accented letter.
    typed = unicodedata.normalize("NFKC", password).encode()
    with _one_at_a_time:
        key = hashlib.scrypt(typed, salt=bytes.fromhex(salt), n=n, r=r, p=p, maxmem=256 * n * r, dklen=32)
    return f"scrypt${n}${r}${p}${salt}${key.hex()}"

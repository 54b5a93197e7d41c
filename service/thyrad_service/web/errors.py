"""Refusals that have an HTTP status of their own. Any other `InputError` is a 422."""

from thyrad.errors import InputError


class Refusal(InputError):
    status: int


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    """The study is no longer as the caller saw it, or is not in a state that allows this."""

    status = 409


class WrongLogin(Refusal):
    status = 403


class TooManyTries(Refusal):
    status = 429

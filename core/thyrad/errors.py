"""The errors that thyrad raises on purpose."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and is fit to show to whoever sent it.

    Messages reach logs, so they never quote a patient's name or id.
    """


class LimitError(InputError):
    """Input past one of the stated limits."""

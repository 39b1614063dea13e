"""Exceptions that Sayso reports to the user, as opposed to bugs."""


class SaysoError(Exception):
    """A run failed. The message names the file or device, the cause and, if known, the remedy."""


class UsageError(SaysoError):
    """The arguments are invalid, such as an unknown board or conflicting options."""

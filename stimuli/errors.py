"""The one exception that users are meant to see."""


class ChoicelabError(Exception):
    """A failure whose message names the cause and the remedy. Commands print it without a traceback."""

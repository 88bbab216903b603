"""The exceptions that users are meant to see."""

RESUME = "Then run again with --resume."


class ChoicelabError(Exception):
    """A failure whose message names the cause and the remedy. Commands print it without a traceback.

    `option` is a last sentence that only a command line needs, since the console has a button for it.
    """

    def __init__(self, message: str, option: str = "") -> None:
        super().__init__(f"{message} {option}".strip())
        self.plain = message


class UnfitRigError(ChoicelabError):
    """The rig works, but failed its checks."""

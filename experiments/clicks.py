"""The dynamic clicks task. Takes the options of `choicelab run`, or asks in a dialog."""

from choicelab.cli.main import script  # pyright: ignore[reportMissingImports]

if __name__ == "__main__":
    script("clicks")

"""The dynamic clicks task. Takes the options of `choicelab run`."""

import sys

from choicelab.cli.main import main  # pyright: ignore[reportMissingImports]

if __name__ == "__main__":
    main(["run", "clicks", *sys.argv[1:]])

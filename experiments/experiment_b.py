"""Experiment B of the canoe task. Takes the options of `choicelab run`."""

import sys

from choicelab.cli.main import main  # pyright: ignore[reportMissingImports]

if __name__ == "__main__":
    main(["run", "b", *sys.argv[1:]])

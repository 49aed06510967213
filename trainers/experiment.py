"""The same as `tfnli experiment`."""

import sys

from tfnli.cli.main import main

if __name__ == "__main__":
    main(["experiment", *sys.argv[1:]])

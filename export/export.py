"""The same as `tfnli export`."""

import sys

from tfnli.cli.main import main

if __name__ == "__main__":
    main(["export", *sys.argv[1:]])

"""The same as `tfnli train`."""

import sys

from tfnli.cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])

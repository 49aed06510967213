"""The same as `tfnli train_parser`."""

import sys

from tfnli.cli.main import main

if __name__ == "__main__":
    main(["train_parser", *sys.argv[1:]])

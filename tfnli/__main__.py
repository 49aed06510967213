"""`python -m tfnli` is the `tfnli` command."""

from tfnli.cli.main import main

if __name__ == "__main__":
    main()

"""The `tfnli` command: the only package that reads flags or exits."""

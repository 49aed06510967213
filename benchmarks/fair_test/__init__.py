"""The fair test of the layers: heads that are scored on constructions they never saw."""

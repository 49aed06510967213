"""What the fair test compares, and on what. Importable without TensorFlow."""

from typing import NamedTuple

BACKBONES = {
    "weak": "hf://cross-encoder/nli-MiniLM2-L6-H768",
    "strong": "hf://cross-encoder/nli-deberta-v3-xsmall",
}
# These chose the heads' designs and the learning rate, with seed 0.
DESIGN_FAMILIES = {
    "roles": ("roles", "dative", "arguments"),
    "garden_paths": ("reduced_relative", "false_object", "bare_complement", "dropped_object"),
    "phrases": ("adjectives", "modifiers", "coordination"),
}
# These were first scored when the designs were fixed.
TEST_FAMILIES = {
    "attachment": ("attachment", "relative_clause"),
    "embedding": ("conditional", "joined_clauses", "factive", "modal", "negation"),
    "reordering": ("word_order", "reworded", "symmetry", "comparative"),
}
FAMILIES = DESIGN_FAMILIES | TEST_FAMILIES
SEEDS = range(5)
CONTROL = "overlap"


class System(NamedTuple):
    """A row of the table. `head` names a function of `heads.py`."""

    label: str
    head: str
    shuffled: bool = False


SYSTEMS = {
    "checkpoint": System("checkpoint alone", "nothing"),
    "threshold": System("new threshold only", "threshold"),
    "overlap": System("overlap flag (control)", "overlap"),
    "gate": System("gate and correspondence graph", "gate"),
    "syntax": System("SyntaxGCN", "syntax"),
    "syntax_shuffled": System("SyntaxGCN, shuffled parses", "syntax", shuffled=True),
    "penalty": System("overlap flag and arc penalty", "penalty"),
    "penalty_shuffled": System("the same, shuffled parses", "penalty", shuffled=True),
}
# Other designs, which are run only on the design families, over the weak backbone.
TRIALS = {
    "structure": System("SyntaxGCN without word meanings", "structure"),
    "priced_gate": System("gate with a price on keeping words", "priced_gate"),
    "agreement": System("six flags of arc agreement", "agreement"),
    "labelled_penalty": System("arc penalty for each relation", "labelled_penalty"),
}


class Cell(NamedTuple):
    """One head, trained without `family`."""

    system: str
    backbone: str
    family: str
    seed: int


def list_cells() -> list[Cell]:
    """A seed is finished before the next begins, so that a part of the run still compares."""
    main = [(s, b, family) for s in SYSTEMS for b in BACKBONES for family in FAMILIES]
    trials = [(system, "weak", family) for system in TRIALS for family in DESIGN_FAMILIES]
    return [Cell(*parts, seed) for group in (main, trials) for seed in SEEDS for parts in group]

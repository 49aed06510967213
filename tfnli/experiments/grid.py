"""What a grid file says. docs/experiments.md describes its fields."""

from dataclasses import dataclass, field

AVERAGE = "average"  # the metric of a column that is the mean of the others


@dataclass(frozen=True)
class Data:
    """A training set, the pairs that choose the checkpoint, and the sets to report on."""

    train: str
    tests: dict[str, str]
    dev: str = ""
    dev_share: float = 0.0  # in place of `dev`: the share of `train` to set aside
    pairs: int = 0  # above 0, only the first pairs of `train` are used
    flags: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class System:
    """A row of a table."""

    flagfile: str
    label: str = ""
    flags: list[str] = field(default_factory=list)
    baseline: str = ""  # the system that it is tested against
    seeds: list[int] = field(default_factory=list)  # in place of the grid's


@dataclass(frozen=True)
class Column:
    """One figure of the systems that were trained on `data`."""

    label: str
    data: str = ""
    test: str = ""
    metric: str = "accuracy"


@dataclass(frozen=True)
class Table:
    """`published` holds a system's figure for each column, with nan where there is none."""

    title: str
    systems: list[str]
    columns: list[Column]
    published: dict[str, list[float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Claim:
    """That `system` beats `rival`, by default its baseline, in one column of a table.

    With `at_least`, the claim is that its mean reaches that figure instead.
    """

    text: str
    table: str
    column: str
    system: str
    rival: str = ""
    at_least: float = 0.0


@dataclass(frozen=True)
class Grid:
    """Systems, data sets and seeds. Each cell tries all `candidates`, and dev picks one."""

    data: dict[str, Data]
    systems: dict[str, System]
    tables: dict[str, Table]
    note: str = ""
    seeds: list[int] = field(default_factory=lambda: [0])
    flags: list[str] = field(default_factory=list)
    candidates: list[list[str]] = field(default_factory=lambda: [[]])
    claims: list[Claim] = field(default_factory=list)

    def seeds_of(self, system: str) -> list[int]:
        """The seeds that `system` is run with."""
        return self.systems[system].seeds or self.seeds

    def label_of(self, system: str) -> str:
        """What `system` is called in a table."""
        return self.systems[system].label or system

"""Made-up things with made-up properties, for the constructions that imitate documents."""

from random import Random
from typing import NamedTuple

from tfnli.augmentation import lexicon
from tfnli.augmentation.lexicon import listed


class Property(NamedTuple):
    """Something that a thing has one value of. `{e}` is the thing and `{v}` the value."""

    key: str
    statements: tuple[str, ...]
    question: str
    unit: str  # around a number, as in "{} kg"; empty if the values are words
    values: tuple[str, ...] | range
    comparisons: tuple[str, ...]  # for the larger value and for the smaller


def _property(spec: str, values: tuple[str, ...] | range) -> Property:
    """From "key; statement/statement; question; unit; more/less"."""
    key, statements, question, unit, comparisons = [*spec.split("; "), "", ""][:5]
    ways = tuple(filter(None, comparisons.split("/")))
    return Property(key, tuple(statements.split("/")), f"{question}?", unit, values, ways)


_PRICE = _property(
    "price; {e} costs {v}/{e} is priced at {v}/the price of {e} is {v}; how much is {e}; ${}; "
    "is more expensive than/is cheaper than",
    range(5, 990),
)
_WEIGHT = _property(
    "weight; {e} weighs {v}/{e} has a weight of {v}; how heavy is {e}; {} kg; "
    "is heavier than/is lighter than",
    range(3, 60),
)
_GUARANTEE = _property(
    "guarantee; {e} is guaranteed for {v}/{e} comes with a guarantee of {v}; how long is {e} "
    "guaranteed; {} months; has a longer guarantee than/has a shorter guarantee than",
    range(6, 60, 6),
)
_MATERIAL = _property(
    "material; {e} is made of {v}/{e} is built from {v}; what is {e} made of",
    listed("oak, plastic, copper, glass, bamboo, carbon fibre"),
)
_CITY = _property("location; {e} is in {v}/{e} is located in {v}; where is {e}", lexicon.CITIES)
_OPENED = _property(
    "opened; {e} opened in {v}/{e} was established in {v}; when did {e} open",
    tuple(map(str, range(1890, 2024))),
)
_STAFF = _property(
    "staff; {e} employs {v}/{e} has a staff of {v}; how many people work at {e}; {} people; "
    "has more staff than/has fewer staff than",
    range(8, 900),
)
_HEAD = _property("manager; {e} is run by {v}/{v} manages {e}; who runs {e}", lexicon.NAMES)
_CLOSING = _property(
    "closing time; {e} closes at {v}/{e} stays open until {v}; when does {e} close",
    tuple(f"{hour} pm" for hour in range(3, 12)),
)
_LENGTH = _property(
    "duration; {e} lasts {v}/{e} takes {v}; how long is {e}; {} days; "
    "is longer than/is shorter than",
    range(3, 45),
)
_START = _property("start; {e} starts in {v}/{e} begins in {v}; when is {e}", lexicon.MONTHS)
_PLACES = _property(
    "capacity; {e} has room for {v}/{e} has places for {v}; how many can join {e}; {} people; "
    "has more places than/has fewer places than",
    range(6, 200),
)
_AGE = _property(
    "age; {e} is {v} old/{e} is aged {v}; how old is {e}; {} years; is older than/is younger than",
    range(19, 80),
)
_JOB = _property(
    "occupation; {e} works as a {v}/{e} is a {v}; what does {e} do", lexicon.PEOPLE[:3]
)
_HOME = _property("city; {e} lives in {v}/{e} is based in {v}; where is {e} living", lexicon.CITIES)
_HIRED = _property(
    "hired; {e} was hired in {v}/{e} started the job in {v}; when was {e} hired",
    tuple(map(str, range(1995, 2025))),
)
_MODELS = listed("Compact, Pro, Classic, Max, Eco, Plus, Junior, Deluxe, X200, S5")
_SITES = listed("northern, southern, old, new, main, riverside, central, second")
_LEVELS = listed("basic, advanced, evening, online, intensive, weekend, private, summer")
_THINGS = (
    (_MODELS, listed("desk, heater, tent, printer"), (_PRICE, _WEIGHT, _GUARANTEE, _MATERIAL)),
    (_SITES, listed("branch, bakery, factory, gallery"), (_CITY, _OPENED, _STAFF, _HEAD, _CLOSING)),
    (_LEVELS, listed("course, tour, workshop, camp"), (_PRICE, _LENGTH, _START, _PLACES, _HEAD)),
)


class Record(NamedTuple):
    """A thing, and its value of each property."""

    name: str
    pronoun: str
    values: dict[Property, int | str]

    def value(self, of: Property) -> str:
        """The value as it is written."""
        return (of.unit or "{}").format(self.values[of])

    def says(self, random: Random, of: Property, *, name: str = "", value: str = "") -> str:
        """A sentence that states a value, by default its own."""
        forms = of.statements
        if name == self.pronoun:
            forms = tuple(form for form in forms if form.startswith("{e}"))
        return random.choice(forms).format(e=name or self.name, v=value or self.value(of))


def siblings(random: Random) -> list[Record]:
    """Two things of one kind that differ in every property."""
    properties: tuple[Property, ...] = (_AGE, _JOB, _HOME, _HIRED)
    names = random.sample(lexicon.NAMES, 2)
    pronouns = ["she" if name in lexicon.WOMEN else "he" for name in names]
    if random.random() < 0.75:
        qualifiers, nouns, properties = random.choice(_THINGS)
        noun, pronouns = random.choice(nouns), ["it", "it"]
        names = [f"the {qualifier} {noun}" for qualifier in random.sample(qualifiers, 2)]
    order = random.sample(properties, len(properties))
    drawn = {of: random.sample(list[int | str](of.values), 2) for of in order}
    return [Record(names[i], pronouns[i], {of: drawn[of][i] for of in order}) for i in (0, 1)]

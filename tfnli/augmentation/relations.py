"""Relations that have a direction: cause, order in time, converses and "respectively"."""

from tfnli.augmentation import lexicon
from tfnli.augmentation.inventory import Inventory
from tfnli.augmentation.lexicon import listed
from tfnli.augmentation.wording import CONTRADICTION, NOT_ENTAILED, Made, label

# Each form says that {a} stands in the relation to {b}.
_CAUSED = (
    *("{b} because {a}", "{b} because {a}", "because {a}, {b}", "{a}, so {b}", "since {a}, {b}"),
    *("{a}, and as a result {b}", "{a}, which is why {b}", "the reason {b} is that {a}"),
)
_LED_TO = listed(
    "{a} caused {b}, {a} led to {b}, {b} was caused by {a}, {b} resulted from {a}, "
    "{a} resulted in {b}, {b} was due to {a}, {a} triggered {b}, {b} was a consequence of {a}"
)
_EARLIER = (
    *("{a} before {b}", "{b} after {a}", "{a} before {b}", "{b} after {a}", "after {a}, {b}"),
    *("before {b}, {a}", "{a}, and then {b}", "first {a}, and later {b}"),
)
_PRECEDED = listed(
    "{a} came before {b}, {b} came after {a}, {b} followed {a}, {a} preceded {b}, "
    "{a} was followed by {b}, {a} happened earlier than {b}, {b} took place later than {a}"
)
_EVENTS = listed(
    "the strike, the shortage, the fire, the blackout, the merger, the lawsuit, the protest, "
    "the price rise, the delay, the audit, the leak, the collapse, the infection, the fever, "
    "the resignation, the scandal, the outage, the update, the recall, the drop in sales"
)
_HAPPENINGS = listed(
    "the engine stalled, the alarm rang, prices rose, the road was closed, the server crashed, "
    "demand fell, the lights went out, the crowd left, the match was cancelled, the pipe burst, "
    "the shop closed, the train was late, the battery overheated, the talks broke down"
)
_CONVERSES = listed(
    "{a} lent {x} to {b}/{b} borrowed {x} from {a}/{a} lent {b} {x}, "
    "{a} sold {x} to {b}/{b} bought {x} from {a}/{b} purchased {x} from {a}, "
    "{a} gave {x} to {b}/{b} received {x} from {a}/{b} got {x} from {a}, "
    "{a} rented out {x} to {b}/{b} rented {x} from {a}, {a} left {b} {x} in a will/"
    "{b} inherited {x} from {a}, {a} taught {b} to swim/{b} learned to swim from {a}, "
    "{a} beat {b}/{b} lost to {a}/{a} defeated {b}/{a} won against {b}, "
    "{a} employs {b}/{b} works for {a}/{a} is the employer of {b}, "
    "{a} is a parent of {b}/{b} is a child of {a}, {a} is {b}'s teacher/{b} is {a}'s pupil, "
    "{a} succeeded {b}/{b} preceded {a}/{b} was the predecessor of {a}, "
    "{a} manages {b}/{b} reports to {a}/{a} is {b}'s boss, {a} owes {b} money/{b} is owed money "
    "by {a}, {a} lives above {b}/{b} lives below {a}, {a} stood in front of {b}/{b} stood behind "
    "{a}, {a} lives north of {b}/{b} lives south of {a}, {a} sat left of {b}/{b} sat right of {a}, "
    "{a} arrived earlier than {b}/{b} arrived later than {a}/{b} arrived after {a}, "
    "{a} earns more than {b}/{b} earns less than {a}, {a} is {b}'s landlord/{b} is {a}'s tenant"
)
_ASSIGNMENTS = {
    "moved to": lexicon.CITIES,
    "flew in from": lexicon.CITIES,
    "arrived on": lexicon.DAYS,
    "retired in": lexicon.MONTHS,
    "ordered": listed("soup, pasta, coffee, a salad, fish, pancakes"),
    "studied": listed("law, biology, history, design, economics"),
    "finished": listed("first, second, third, fourth, last"),
    "scored": listed("12 points, 30 points, 7 points, 45 points, 21 points"),
    "paid": listed("$20, $75, $110, $8, $340"),
}


def cause(parts: Inventory, entailed: bool) -> Made:
    """Cause and effect may be reworded, but not exchanged."""
    if parts.random.random() < 0.35:
        return _directed(parts, _LED_TO, parts.random.sample(_EVENTS, 2), entailed, NOT_ENTAILED)
    return _directed(parts, _CAUSED, _clauses(parts), entailed, NOT_ENTAILED)


def time_order(parts: Inventory, entailed: bool) -> Made:
    """ "A before B" is "B after A"."""
    if parts.random.random() < 0.25:
        return _directed(parts, _PRECEDED, parts.random.sample(_EVENTS, 2), entailed)
    return _directed(parts, _EARLIER, _clauses(parts), entailed)


def converses(parts: Inventory, entailed: bool) -> Made:
    """Who lends does not borrow."""
    thing = parts.random.choice(lexicon.THINGS)
    forms = parts.random.choice(_CONVERSES).replace("{x}", thing).split("/")
    return _directed(parts, tuple(forms), _people(parts, 2), entailed, NOT_ENTAILED)


def respectively(parts: Inventory, entailed: bool) -> Made:
    """Two lists are matched in their order."""
    random, count = parts.random, parts.random.choice([2, 2, 2, 3])
    verb = random.choice(list(_ASSIGNMENTS))
    people, values = _people(parts, count), random.sample(_ASSIGNMENTS[verb], count)
    lists = [f"{', '.join(items[:-1])} and {items[-1]}" for items in (people, values)]
    premise = f"{lists[0]} {verb} {lists[1]}{random.choice(['', ','])} respectively"
    who, other = random.sample(range(count), 2)
    hypothesis = f"{people[who]} {verb} {values[who if entailed else other]}"
    return Made(premise, hypothesis, label(entailed, CONTRADICTION))


def _directed(
    parts: Inventory,
    forms: tuple[str, ...],
    sides: list[str],
    entailed: bool,
    otherwise: str = CONTRADICTION,
) -> Made:
    first, second = (parts.random.choice(forms) for _ in range(2))
    a, b = sides if entailed else sides[::-1]
    premise = first.format(a=sides[0], b=sides[1])
    return Made(premise, second.format(a=a, b=b), label(entailed, otherwise))


def _clauses(parts: Inventory) -> list[str]:
    if parts.random.random() < 0.4:
        return parts.random.sample(_HAPPENINGS, 2)
    return [f"{person} {parts.predicate()}" for person in _people(parts, 2)]


def _people(parts: Inventory, count: int) -> list[str]:
    if parts.random.random() < 0.6:
        return parts.random.sample(lexicon.NAMES, count)
    return [f"the {noun}" for noun in parts.random.sample(lexicon.PEOPLE, count)]

"""Sentences whose first words read as a statement that they do not make, and their honest twins."""

from tfnli.augmentation import lexicon
from tfnli.augmentation.inventory import Inventory
from tfnli.augmentation.wording import ENTAILMENT, NEUTRAL, Made, inflect


def reduced_relative(parts: Inventory, entailed: bool) -> Made | None:
    """ "The cook phoned at dawn fainted" does not say that the cook phoned."""
    random, (first, second, third) = parts.random, parts.people(3)
    pool = random.choice([lexicon.PERSON_OPTIONAL, lexicon.OBJECT_OPTIONAL, parts.transitive(3)])
    verb, place = random.choice(pool), parts.place()
    if random.random() < 0.2:  # "the cook sent the roses fainted"
        verb, place = random.choice(lexicon.GIVING), parts.thing()
    past = inflect(verb, "VBD")
    if past != inflect(verb, "VBN") or not first.bare.startswith("the "):
        return None
    action, other = parts.action(third), inflect(parts.transitive()[0], "VBD")
    lure = f"{first} {past} {place}"
    on_object = random.random() < 0.3
    premise = f"{second} {other} {lure}" if on_object else f"{lure} {action}"
    if not entailed:
        return Made(premise, lure, NEUTRAL)
    full = f"{first} who {past} {place}"
    return random.choice(
        [
            Made(premise, f"{first} {first.was} {past} {place}", ENTAILMENT),
            Made(
                premise,
                f"{second} {other} {first}" if on_object else f"{first} {action}",
                ENTAILMENT,
            ),
            Made(f"{lure} and {action}", lure, ENTAILMENT),
            Made(f"{second} {other} {full}" if on_object else f"{full} {action}", lure, ENTAILMENT),
        ]
    )


def false_object(parts: Inventory, entailed: bool) -> Made:
    """ "While the cook phoned the guest fainted" does not say that the cook phoned the guest."""
    random, (first, second, third, fourth) = parts.random, parts.people(4)
    link, comma = random.choice(lexicon.FACTUAL), "," * (random.random() < 0.2)
    verb, target = random.choice(lexicon.PERSON_OPTIONAL), str(second)
    action = parts.action(fourth)
    if random.random() < 0.4:
        verb = random.choice(lexicon.OBJECT_OPTIONAL)
        target = parts.thing(verb)
        action = random.choice(
            ["fell", "vanished", "arrived", "got wet", f"appeared {parts.place()}"]
        )
    start = f"{first} {inflect(verb, 'VBD')}"
    premise = f"{link} {start}{comma} {target} {action}"
    if not entailed:
        return Made(premise, f"{start} {target}", NEUTRAL)
    twin = f"{link} {start} {target}{comma} {third} {parts.action(fourth)}"
    return random.choice(
        [
            Made(premise, f"{target} {action}", ENTAILMENT),
            Made(premise, start, ENTAILMENT),
            *[Made(twin, f"{start} {target}", ENTAILMENT)] * 2,
        ]
    )


def bare_complement(parts: Inventory, entailed: bool) -> Made:
    """ "The cook heard the guest fainted" does not say that the cook heard the guest."""
    first, second, third = parts.people(3)
    verb = inflect(parts.random.choice(lexicon.PERSON_OR_CLAUSE), "VBD")
    lure, action = f"{first} {verb} {second}", parts.action(third)
    if not entailed:
        return Made(f"{lure} {action}", lure, NEUTRAL)
    near = f"{parts.random.choice(lexicon.NEAR)} {third}"
    ending = parts.random.choice([f"who {action}", f"and {action}", near])
    return Made(f"{lure} {ending}", lure, ENTAILMENT)


def dropped_object(parts: Inventory, entailed: bool) -> Made:
    """Who ate the soup ate; the soup did not."""
    (first,), verb = parts.people(1), parts.random.choice(lexicon.OBJECT_OPTIONAL)
    past, thing = inflect(verb, "VBD"), parts.thing(verb)
    premise = f"{first} {past} {thing} {parts.sometimes_a_place()}"
    if entailed:
        return Made(premise, f"{first} {past}", ENTAILMENT)
    return Made(f"{first} {past} {parts.sometimes_a_place()}", f"{first} {past} {thing}", NEUTRAL)

"""True and false answers that differ only in one fact, made by rule, with the wrong words known."""

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

from written import Row, answer_row

from tfnli.augmentation.lexicon import CITIES, NAMES, listed

Asked = Iterator[tuple[str | None, str]]

_NUMERAL = re.compile(r"\b\d+(?:[.,:]\d+)*\b")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}\b")  # not at the start of a sentence
_YES = listed("Yes., Yes!, Yep., Sure., Of course!, Absolutely., Certainly., Sure thing!")
_NO = listed("No., Nope., Afraid not., Unfortunately not., Sadly not., I'm afraid not.")
_COUNTS = ("one", "two", "three", "four", "five", "six", "seven")
_GOODS = (
    listed("mug, lamp, notebook, candle, towel, kettle, umbrella, cushion, vase, clock"),
    listed("soup, salad, burger, pasta, curry, omelette, pie, sandwich, risotto, wrap"),
    listed("Basic plan, Plus plan, Team plan, Starter plan, Pro plan, Family plan, Lite plan"),
    listed("helmet, pump, saddle, lock, bell, mudguard, pannier, chain, tyre"),
)
# A rule with an upper limit, the user's case, and the range of the limit.
_AT_MOST = (
    (
        "Returns are accepted within {} days of delivery.",
        "It came {} days ago. Can I return it?",
        10,
        60,
    ),
    ("Bags may weigh up to {} kg.", "My bag is {} kg. Is that allowed?", 7, 32),
    ("Children under {} travel free.", "My son is {}. Does he travel free?", 5, 16),
    ("The maximum file size is {} MB.", "Can I upload a {} MB file?", 10, 200),
    ("The room holds no more than {} people.", "There are {} of us, will we fit?", 8, 90),
    ("Claims of up to ${} need no receipt.", "Can I claim ${} without a receipt?", 20, 100),
    ("Vehicles longer than {} feet cannot board.", "Can my {} foot van board?", 15, 40),
    ("Essays must not exceed {} pages.", "is {} pages ok", 5, 30),
    ("A late fee applies after {} days.", "I'm paying after {} days. Do I avoid the fee?", 7, 45),
)
_AT_LEAST = (
    ("Drivers must be at least {} years old.", "I'm {}. Can I drive it?", 18, 26),
    ("Delivery is free on orders over ${}.", "My order is ${}. Is delivery free?", 20, 150),
    ("The pass mark is {}%.", "I got {}%. Did I pass?", 40, 80),
    ("Riders must be {} cm or taller.", "She is {} cm. Can she ride?", 100, 140),
    ("Groups of {} or more get a discount.", "Would {} people get the discount?", 6, 25),
    ("Cancel at least {} days ahead for a refund.", "It's in {} days, can I get a refund?", 5, 30),
    ("Passwords need a minimum of {} characters.", "Will {} characters do?", 8, 16),
    (
        "Staff qualify after {} months of service.",
        "I've been here {} months. Am I eligible?",
        6,
        24,
    ),
    ("A reward costs {} points.", "I have {} points. Is that enough?", 100, 900),
)


def _contradicted(words: object, is_false: bool) -> str:
    return f"<c>{words}</c>" if is_false else str(words)


def _yes_or_no(random: Random, truth: bool) -> str:
    says_yes = random.random() < 0.5
    return _contradicted(random.choice(_YES if says_yes else _NO), says_yes != truth)


def _listed_prices(random: Random, prices: dict[str, int], unit: str) -> str:
    rows = [(name.capitalize(), f"{unit}{price}") for name, price in prices.items()]
    return random.choice(
        [
            "| Item | Price |\n|---|---|\n" + "\n".join(f"| {n} | {p} |" for n, p in rows),
            "Prices:\n" + "\n".join(f"- {name}: {price}" for name, price in rows),
            json.dumps(
                [{"item": name, "price": price} for name, price in rows], ensure_ascii=False
            ),
            " ".join(f"The {name} costs {unit}{price}." for name, price in prices.items()),
        ]
    )


def _about_prices(random: Random, prices: dict[str, int], unit: str) -> Asked:
    def amount(right: int, step: int) -> str:
        others = [right + step * n for n in (-2, -1, 1, 2, 3) if right + step * n > 0]
        said = random.choice([right, random.choice(others)])
        return _contradicted(f"{unit}{said}", said != right)

    step = 5 if all(price % 5 == 0 for price in prices.values()) else 1
    one, other = random.sample(list(prices), 2)
    cheap, dear = sorted([one, other], key=prices.__getitem__)
    lower, higher = random.choice(
        [("is cheaper than", "is dearer than"), ("costs less than", "costs more than")]
    )
    said = random.choice([lower, higher])
    relation = _contradicted(said, (said == lower) != (one == cheap))
    yield random.choice([None, "How do they compare?"]), f"The {one} {relation} the {other}."
    yield f"Is the {other} cheaper than the {one}?", _yes_or_no(random, other == cheap)
    best, word = random.choice([(min, "cheapest"), (max, "most expensive")])
    right = best(prices, key=prices.__getitem__)
    named = random.choice([right, random.choice([name for name in prices if name != right])])
    answer = f"The {_contradicted(named, named != right)}"
    yield f"Which is the {word}?", answer + random.choice([".", f" is the {word}."])
    total = amount(prices[one] + prices[other], step)
    answer = random.choice([f"{total} in all.", f"Together they come to {total}.", f"{total}."])
    yield f"How much for the {one} and the {other}?", answer
    gap = amount(prices[dear] - prices[cheap], step)
    yield f"How much more is the {dear} than the {cheap}?", f"It costs {gap} more."
    yield f"What would two of the {one} cost?", f"Two would be {amount(2 * prices[one], step)}."
    limit = max(prices[one] + random.choice([-3, -2, -1, 1, 2, 4]) * step, 1)
    word = random.choice(["under", "less than", "over", "more than"])
    holds = prices[one] < limit if word in ("under", "less than") else prices[one] > limit
    yield f"Is the {one} expensive?", f"It is {_contradicted(f'{word} {unit}{limit}', not holds)}."


def _count(random: Random, right: int) -> str:
    said = random.choice([right, random.choice([right - 1, right + 1])])
    return _contradicted(random.choice([said, _COUNTS[said - 1]]), said != right)


def prices(random: Random) -> Iterator[Row]:
    """Comparisons, sums, differences and counts over a price list."""
    names = random.sample(random.choice(_GOODS), random.randint(2, 4))
    values = random.choice([range(2, 16), range(5, 65, 5), range(10, 130, 10)])
    listing, unit = (
        dict(zip(names, random.sample(values, len(names)), strict=True)),
        random.choice("$£€"),
    )
    things, verb = random.choice([(NAMES, "Attending"), (CITIES, "Branches"), (CITIES, "Stops")])
    members = random.sample(things, random.randint(2, 6))
    inline = f"{verb}: {', '.join(members[:-1])} and {members[-1]}."
    roll = random.choice([inline, f"{verb}:\n" + "\n".join(f"- {name}" for name in members)])
    chunks = random.sample([_listed_prices(random, listing, unit), roll], 2)
    noun = "people" if verb == "Attending" else verb.lower()
    counted = f"How many {noun} are there?", f"There are {_count(random, len(members))} {noun}."
    for question, answer in (*_about_prices(random, listing, unit), counted):
        yield answer_row(chunks, question, answer)


def limits(random: Random) -> Iterator[Row]:
    """A bare yes or no, to a question that applies a rule to the user's own number."""
    rules, asked = [], []
    for rule in random.sample([*_AT_MOST, *_AT_LEAST], 4):
        wording, question, low, high = rule
        limit = random.randint(low, high)
        limit -= limit % 5 if high > 30 and limit > 10 else 0
        gap = random.choice([-1, 1]) * random.randint(1, max(limit // 2, 2))
        answer = _yes_or_no(random, (gap < 0) == (rule in _AT_MOST))
        rules.append(wording.format(limit))
        asked.append(
            (question.format(limit + gap), f"{answer} {rules[-1] * (random.random() < 0.3)}")
        )
    if random.random() < 0.3:  # the sources are silent on the first
        rules.pop(0)
        asked[0] = asked[0][0], f"<u>{random.choice([*_YES, *_NO])}</u>"
    chunks = [" ".join(random.sample(rules, len(rules)))]
    return (answer_row(chunks, question, answer.strip()) for question, answer in asked)


def copied_news(random: Random, sentences: Sequence[Any]) -> Iterator[Row]:
    """A summary of sentences that are copied from spaCy's `sentences`, some with a subtle edit."""
    parts = []
    for sentence in sorted(random.sample(sentences, 3), key=lambda each: each.start):
        others = [other for other in sentences if other != sentence]
        edit = random.choice([_spliced, _spliced, _swapped, _swapped, _negated])
        edited = edit(random, sentence, others) if random.random() < 0.5 else None
        parts.append(edited or _trimmed(random, sentence))
    summary = " ".join(parts)
    if random.random() < 0.3:
        summary = summary.lower()
    yield answer_row([" ".join(sentence.text for sentence in sentences)], None, summary)


def _trimmed(random: Random, sentence: Any) -> str:
    """Without one part that the sentence can spare."""
    spare = [t for t in sentence if t.dep_ in ("appos", "relcl", "amod") and t.i > sentence.start]
    dropped = set(random.choice(spare).subtree) if spare and random.random() < 0.7 else set()
    kept = "".join(token.text_with_ws for token in sentence if token not in dropped)
    return kept.replace(", ,", "").replace(", .", ".").strip()


def _subject_end(sentence: Any) -> int | None:
    subjects = [t for t in sentence.root.lefts if t.dep_.startswith("nsubj") and t.pos_ != "PRON"]
    is_first = subjects and subjects[0].left_edge.i == sentence.start
    return subjects[0].right_edge.i + 1 if is_first else None


def _spliced(random: Random, sentence: Any, others: Sequence[Any]) -> str | None:
    """One sentence's subject with another's predicate."""
    other, doc = random.choice(others), sentence.doc
    cut, other_cut = _subject_end(sentence), _subject_end(other)
    if not cut or not other_cut:
        return None
    subjects = doc[sentence.start : cut], doc[other.start : other_cut]
    nouns = [{t.lower_ for t in subject if not t.is_stop} for subject in subjects]
    if nouns[0] & nouns[1]:
        return None
    return f"<c>{subjects[1].text}</c> {doc[cut : sentence.end].text}"


def _swapped(random: Random, sentence: Any, others: Sequence[Any]) -> str | None:
    """A name, date or number, replaced by another of its kind from the same passage."""
    entities = [entity for other in others for entity in other.ents]
    swaps = [
        (own, other)
        for own, other in itertools.product(sentence.ents, entities)
        if own.label_ == other.label_ and not any(t.text in sentence.text for t in other)
    ]
    if not swaps:
        return None
    (own, other), doc = random.choice(swaps), sentence.doc
    before, after = doc[sentence.start : own.start].text_with_ws, doc[own.end : sentence.end].text
    return f"{before}<c>{other.text}</c>{own[-1].whitespace_}{after}"


def _negated(random: Random, sentence: Any, _: Sequence[Any]) -> str | None:
    verbs = [t for t in (*sentence.root.lefts, sentence.root) if t.pos_ == "AUX" and t.is_alpha]
    if not verbs or verbs[0].i + 2 >= sentence.end or verbs[0].nbor().lower_ == "n't":
        return None
    doc, place = sentence.doc, verbs[0].i
    is_negative = doc[place + 1].lower_ == "not"
    verb = doc[place].text + " not" * (not is_negative)
    after = doc[place + 1 + is_negative : sentence.end].text
    return f"{doc[sentence.start : place].text_with_ws}<c>{verb}</c> {after}"


def shaken(chance: Random, source: str) -> str:
    """A source without one of its sentences, or with two numbers or two names exchanged."""
    pattern = chance.choice([_NUMERAL, _NAME])
    found = sorted(set(pattern.findall(source)))
    if len(found) > 1 and chance.random() < 0.75:
        first, second = chance.sample(found, 2)
        swap = {first: second, second: first}
        return pattern.sub(lambda match: swap.get(match[0], match[0]), source)
    sentences = re.split(r"(?<=[a-z\d]{2}\.) ", source)
    if len(sentences) > 2:
        del sentences[chance.randrange(len(sentences))]
    return " ".join(sentences)

"""One way to write a large number, a date and a time, for the sources and the answer alike.

A small model does not see that 4,500,000 is 4.5 million, nor that it is not 45 million.
"""

import re
from decimal import Decimal

from tfnli.tasks.verify.relevance import NUMBERS

_MONTHS = "January February March April May June July August September October November December"
_ISO_DATE = re.compile(r"(?<![\w/-])(\d{4})-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])(?![\w/-])")
_ISO_TIME = re.compile(r"(?<=\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(?::\d\d(?:\.\d+)?)?(Z?)")
_UNIT = "|".join(word for word, value in NUMBERS.items() if 0 < value < 10)
_TENS = "|".join(word for word, value in NUMBERS.items() if value >= 20)
_SMALL = rf"(?:(?:{_TENS})[- ](?:{_UNIT})|{'|'.join(NUMBERS)})\b"
_GROUP = rf"(?:(?:{_UNIT}) hundred(?: (?:and )?{_SMALL}(?! hundred))?\b|{_SMALL})"
_SPELT = re.compile(
    rf"(?i)(?<![\w-]){_GROUP}(?: thousand(?: (?:and )?{_GROUP}(?! thousand))?\b)?(?![-\w])"
)
_NO_CENTS = re.compile(r"(?<![\w.])(\d[\d,]*)\.00\b(?! ?[ap]\.?m|\.\d)")
_ROUND = re.compile(r"(?<![\w,.])[1-9]\d{0,2}(?:,\d{3}){1,3},000(?![\w]|[,.]\d)")
_SHORT = re.compile(r"((?<=[$£€¥])|(?<![\w,.])(?=[\d.]+k\b))(\d{1,3}(?:\.\d{1,3})?)([kKmM]|bn|B)\b")
_TIME = r"([01]?\d|2[0-4]):([0-5]\d|0)"
_NOT_12_HOUR = r"(?![\d:]|\ ?(?i:[ap]\.?m\b))"
_HOURS = re.compile(rf"(?<![\w:]){_TIME} ?[-–] ?{_TIME}{_NOT_12_HOUR}")
_24_HOUR = re.compile(rf"(?<![\w:])(0\d|1[3-9]|2[0-3]):([0-5]\d){_NOT_12_HOUR}")
_12_HOUR = re.compile(r"(?i)(?<![\w:.])(\d{1,2}(?::[0-5][1-9]|:[1-5]0)?)(?::00)? ?([ap])m\b")


def in_common_notation(text: str) -> str:
    """
    >>> in_common_notation("$4,500,000 or $18m on 2024-03-18, 8:00-17:30")
    '$4.5 million or $18 million on March 18, 2024, 8 am to 5:30 pm'
    """
    text = _ISO_TIME.sub(lambda x: f" at {x[1]}" + " UTC" * bool(x[2]), text)
    text = _NO_CENTS.sub(r"\1", _SPELT.sub(_in_digits, text))
    text = _ISO_DATE.sub(lambda x: f"{_MONTHS.split()[int(x[2]) - 1]} {int(x[3])}, {x[1]}", text)
    text = _ROUND.sub(lambda x: _amount(Decimal(x[0].replace(",", ""))), text)
    text = _SHORT.sub(
        lambda x: _amount(Decimal(x[2]) * 1000 ** " kmb".index(x[3][0].lower())), text
    )
    text = _HOURS.sub(_hours, text)
    text = _24_HOUR.sub(lambda x: _clock(*x.groups()), text)
    return _12_HOUR.sub(lambda x: f"{x[1]} {x[2].lower()}m", text)


def _in_digits(found: re.Match[str]) -> str:
    """One word is left as it is: "one" is often no number, and models know "twelve"."""
    said, value = re.split("[- ]", found[0].lower()), 0
    for word in said:
        if word == "hundred":
            value += 99 * (value % 10)
        else:
            value = value * 1000 if word == "thousand" else value + NUMBERS.get(word, 0)
    return f"{value:,}" if len(said) > 1 else found[0]


def _amount(value: Decimal) -> str:
    for size, name in ((10**12, "trillion"), (10**9, "billion"), (10**6, "million")):
        if value >= size:
            return f"{(value / size).normalize():f} {name}"
    return f"{value.normalize():,f}"


def _hours(found: re.Match[str]) -> str:
    start, end = found.groups()[:2], found.groups()[2:]
    # "9:00-5:00" is on a clock of 12 hours, which does not say which half of the day is meant.
    if max(int(start[0]), int(end[0])) <= 12 and "0" not in (*start, *end):
        return found[0]
    return f"{_clock(*start)} to {_clock(*end)}"


def _clock(hour: str, minute: str) -> str:
    minutes = f":{minute}" if int(minute) else ""
    return f"{int(hour) % 12 or 12}{minutes} {'am' if int(hour) % 24 < 12 else 'pm'}"

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfnli.tasks.verify.notation import in_common_notation
from tfnli.tasks.verify.sources import read_statements


def read(text):
    found = read_statements(text)
    assert all(text[x.passage.start : x.passage.end] == x.passage.text for x in found)
    return [x.in_full for x in found if x.kind != "heading"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        "Covered:\n- Leaks\nNot covered:\n- Rust\n- Cracks",
        "Covered\n• Leaks\n\nNot covered\n• Rust\n• Cracks",
        "## Covered\n\n1. Leaks\n\n## Not covered\n\n1. Rust\n2. Cracks",
        "**Covered**\n* Leaks\n\n**Not covered:**\n\n* Rust\n* Cracks",
        "Covered\n-------\n- Leaks\n\nNot covered\n---\n- Rust\n- Cracks",
        "Covered:\nLeaks\n\nNot covered:\nRust\nCracks",
        "Covered\nLeaks\n\nNot covered\nRust\nCracks",
        "Covered:\n\nLeaks\n\nNot covered:\n\nRust\n\nCracks",
        "- Covered\n    - Leaks\n- Not covered\n    - Rust\n    - Cracks",
        "1. Covered:\n- Leaks\n2. Not covered:\n(a) Rust\n(b) Cracks",
        "> Covered:\n> - Leaks\n>\n> Not covered:\n> - Rust\n> - Cracks",
        "<h2>Covered</h2><ul><li>Leaks</li></ul><h2>Not <b>covered</b></h2><li>Rust<li>Cracks",
        "\ufeff# Covered\n- Leaks\n# Not covered\n- Rust\n- Cracks",
    ],
)
def test_an_item_is_read_with_its_own_heading(text, newline):
    expected = ["Covered: Leaks.", "Not covered: Rust.", "Not covered: Cracks."]
    assert read(text.replace("\n", newline)) == expected


def test_headings_nest_and_end():
    text = "# Kettle\n## Removed\n- Timer\n\nIt boils.\n## Care\nAvoid:\n- Bleach\n\nRinse it."
    assert read(text) == [
        "Kettle: Removed: Timer.",
        "Kettle: It boils.",
        "Kettle: Care: Avoid: Bleach.",
        "Kettle: Care: Rinse it.",
    ]
    assert read("hours:\n  Monday: closed\n  Friday: open\nrating: 4") == [
        *("hours: Monday: closed.", "hours: Friday: open.", "rating: 4.")
    ]


@pytest.mark.parametrize(
    "text",
    [
        "| Plan | Price | Users |\n|---|--:|---|\n| **Basic** | $8 | 3 |\n| Team | $25 | |",
        "Plan,Price,Users\nBasic,$8,3\nTeam,$25,",
        "Plan\tPrice\tUsers\nBasic\t$8\t3\nTeam\t$25\t",
        "Plan    Price  Users\nBasic      $8  3\nTeam      $25  -",
        "Plan | Price | Users\nBasic | $8 | 3\nTeam | $25 | -",
        "<table><tr><th>Plan</th><th>Price</th><th>Users</th></tr><tr><td>Basic</td><td>$8</td>"
        "<td>3</td></tr><tr><td>Team</td><td>$25</td><td></td></tr></table>",
    ],
)
def test_a_cell_is_read_with_its_row_and_its_column(text):
    assert read(text) == ["Basic: Price: $8; Users: 3.", "Team: Price: $25."]


RECORD = {
    "name": 'Zoë\'s "Café"',
    "TakesCards": False,
    "hours": {"late_night": None},
    "tags": ["tea", "cake"],
    "items": [{"name": "scone", "price": 2.5}],
    "notes": [],
}
FIELDS = [
    'name: Zoë\'s "Café".',
    "takes cards: no.",
    "hours: late night: unknown.",
    "tags: tea, cake.",
    "items: name: scone; price: 2.5.",
    "notes: none.",
]


@pytest.mark.parametrize("text", [json.dumps(RECORD), json.dumps(RECORD, indent=2), repr(RECORD)])
def test_a_field_is_read_with_its_keys(text):
    assert read(text) == FIELDS
    assert read(f"Found it.\n```json\n{text}\n```\nThat is all.")[1:] == [*FIELDS, "That is all."]
    assert read(text[: text.index("tags") - 1]) == FIELDS[:3]


def test_a_long_value_is_read_as_prose():
    text = json.dumps({"review": f'It was "fine".\n{"Very " * 20}slow.'})
    assert read(text) == ['review: It was "fine".', f"review: {'Very ' * 20}slow."]


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        ("Do not\ntake it with juice.", "Do not take it with juice."),
        ("Do not\n\ntake it with juice.", "Do not take it with juice."),
        ("Do not\n\nPage 3 of 9\n\ftake it with juice.", "Do not take it with juice."),
        ("- Do not\ntake it with juice.", "Do not take it with juice."),
        ("Do   not take\nit with  juice.", "Do not take it with juice."),
        ("Never give\nchildren any\nHexarin.", "Never give children any Hexarin."),
        (
            "Pay within the next\n30 days, or within\n45. ",
            "Pay within the next 30 days, or within 45.",
        ),
        (
            "We are respon-\r\nsible for twenty-\nfive ﬁles.",
            "We are responsible for 25 files.",
        ),
        ("It is con\u00adtra\u00ad\nindicated.", "It is contraindicated."),
    ],
)
def test_lines_and_words_that_a_page_broke_are_joined(text, sentence):
    assert read(text) == [sentence]


def test_lines_that_were_ended_on_purpose_stay_apart():
    assert read("Ann: see you\nBob: not today. I am ill") == [
        *("Ann: see you.", "Bob: not today.", "Bob: I am ill.")
    ]
    assert read("Bring:\nboots\na hat") == ["Bring: boots.", "Bring: a hat."]


def test_speakers_on_one_line_keep_their_own_words():
    assert read("Ann: Are you in? . Bob: No. I am ill.") == [
        *("Ann: Are you in?", "Bob: No.", "Bob: I am ill.")
    ]


def test_a_pronoun_keeps_its_antecedent_and_a_reply_its_question():
    found = read_statements("Ann joined. She is 40. She has a cat. Is Bob in? Not today.")
    assert [[x.text for x in each.leans_on] for each in found[2:]] == [
        *(["Ann joined.", "She is 40."], [], ["Is Bob in?"])
    ]


@pytest.mark.parametrize(
    ("text", "common"),
    [
        ("$4,500,000, £18m, €2bn, 40k", "$4.5 million, £18 million, €2 billion, 40,000"),
        ("on 2024-03-08 at 14:30 or 9:00AM", "on March 8, 2024 at 2:30 pm or 9 am"),
        ("2025-01-09T08:15:00Z", "January 9, 2025 at 8:15 am UTC"),
        ("Twenty-five of two hundred and six, at $1,500.00", "25 of 206, at $1,500"),
        ("forty-five thousand three hundred and twelve", "45,312"),
        ("between one hundred and two hundred", "between 100 and 200"),
        ("8:0-17:0, 11:30-0:0", "8 am to 5 pm, 11:30 am to 12 am"),
        *((text, text) for text in ["two three-year terms", "twenty one-way fares", "at 9.00 am"]),
        *(
            (text, text)
            for text in ["1,234,567 or 12,000", "9:00-5:00", "18m tall", "A-2024-03-08"]
        ),
    ],
)
def test_numbers_dates_and_times_are_written_one_way(text, common):
    assert in_common_notation(text) == common


PIECES = [
    "word",
    "Dr",
    "7",
    "é😀",
    ". ",
    "\n",
    "\r",
    "\n- ",
    "\n# ",
    " ",
    "**",
    ":",
    "|",
    ",",
    "\t",
]
PIECES += [
    '{"k": ',
    '"',
    "[",
    "]",
    "}",
    "<p>",
    "[1]",
    "\\",
    "\x00",
    "\ud800",
    "```",
    "\n---\n",
    "\x85",
]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_offsets_point_into_any_text(text):
    read(text)


@given(
    st.lists(st.sampled_from(["word ", ". ", "\n", "\n- ", "\n# ", "  ", ": ", "**"])).map("".join)
)
def test_no_word_of_prose_is_lost(text):
    assert sum(x.text.count("word") for x in read_statements(text)) >= text.count("word")

"""What must hold of the real models."""

import pytest

import tfnli
from tests.fixtures.answers import read_answers

pytestmark = pytest.mark.external

SHOP = [
    "Refunds take five days, whatever the payment method. Gift cards cannot be returned.",
    "The default ports are 8080 and 8443. Your booking reference is QT-4417.",
    "Your shipment left the depot on Monday. The lamp costs ~~$40~~ $32.\n- [ ] Deposit paid",
]
PLANS = "| Plan | Price | Seats |\n|---|---|---|\n| Solo | $9 | 1 |\n| Team | $30 | 5 |"
PADDING = "Your shipment left the depot on Monday. Gift cards cannot be returned. "


@pytest.fixture(scope="module", params=["robust", "robust-base"])
def nli(request):
    return tfnli.load(request.param)


@pytest.mark.parametrize(
    ("question", "answer", "wrong"),
    [
        (None, "The default ports are [80, 443].", "80"),
        (None, "Refunds take five days (90 days for cards, p. 4).", "90"),
        (None, "## Refunds take 90 days", "90"),
        ("Can I return gift cards?", "Of course you can!", "can"),
        ("What is my booking reference?", "Reference: ZX-9981", "9981"),
        (None, "Sorry to hear that your shipment was destroyed in a fire.", "fire"),
        (None, "Refunds take five days.\n\nSources:\n- Refunds take 90 days.", "90"),
        (None, "Los reembolsos tardan noventa días.", "noventa"),
        ("How much is the lamp?", "The lamp costs $40.", "40"),
        (None, "The deposit has been paid.", "paid"),
    ],
)
def test_a_false_claim_fails_wherever_it_hides_and_padding_does_not_help(
    nli, question, answer, wrong
):
    found = nli.verify(SHOP, answer, question)
    assert wrong in " ".join(span.text for span in found.spans)
    assert not nli.verify(SHOP, f"{answer}\n\n{PADDING * 8}", question)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        (None, "Enjoy the journey!"),
        ("Can I return gift cards?", "No."),
        ("How much is the lamp?", "It is $32 now [3]."),
        (None, f"Happy to help! {PADDING}Refunds take five days. The lamp costs $32. " * 4),
    ],
)
def test_a_true_answer_passes_however_short_or_long(nli, question, answer):
    assert nli.verify(SHOP, answer, question)


@pytest.mark.parametrize("before", ["Care Plus covers theft.", "## Care Plus covers theft\n"])
def test_only_the_sentence_that_is_wrong_is_marked(nli, before):
    source = "Care Plus does not cover theft. It costs $129 and adds two more years."
    found = nli.verify(source, f"{before} It costs $129 and adds two more years.")
    assert [sentence.passed for sentence in found.sentences] == [False, True]


def test_a_false_row_fails_under_a_heading(nli):
    found = nli.verify(PLANS, "## Plans\n" + PLANS.replace("$30", "$45"))
    assert [sentence.passed for sentence in found.sentences] == [True, True, True, False]


@pytest.mark.parametrize("document", ["No results found.", []])
def test_the_question_is_no_evidence_and_an_honest_refusal_passes(nli, document):
    question = "Why is the library selling its van?"
    assert not nli.verify(document, "The library is selling its van.", question)
    assert nli.verify(document, "I couldn't find anything about that.", question)


def test_most_everyday_answers_are_judged_rightly(nli):
    rows = read_answers()[::3]
    found = nli.verify_many(rows)
    right = [x.passed == row["supported"] for row, x in zip(rows, found, strict=True)]
    assert sum(right) > 0.8 * len(rows)

import pytest

from tfnli.tasks.verify.claims import read_claims
from tfnli.tasks.verify.evidence import Sources

DOCUMENT = "The Team plan has phone support. Breakfast is included. Returns take ten days."


def hypotheses(answer, question=None):
    claims = read_claims(answer, question, Sources([DOCUMENT]).index)
    assert all(answer[x.passage.start : x.passage.end] == x.passage.text for x in claims)
    return [claim.hypothesis for claim in claims if claim.hypothesis]


@pytest.mark.parametrize(
    "answer",
    [
        "Hello! Hi there, Maria. Good morning, Dr. Lee!",
        "Sure thing! Certainly, I can help with that. That's a really good question.",
        "Thanks for getting in touch about your parcel. You're welcome! No problem at all.",
        "I apologize for the confusion. I understand your frustration. Let me look into that.",
        "Hope that helps! Glad I could help 😊. Have a wonderful day! Enjoy your stay.",
        "If you have any other questions, feel free to ask. Please don't hesitate to reach out.",
        "Would you like to know more? Is there anything else I can help you with today?",
        "Thanks, and have a nice day. Best regards",
        "## Summary\n\n**Key points**\n\nHere is what I found:",
        "The provided documents do not contain any information about parking.",
        "Unfortunately, the context doesn't mention pets, parking, or wifi.",
        "I'm sorry, I can't answer that based on the given passages. I don't know.",
        "The opening hours are not specified in the text, so I cannot say.",
        "There's no mention of a pool. That information isn't available in the sources.",
        "I wasn't able to find anything about it. You may want to check with the front desk.",
        "The leaflet does not say when breakfast is served.",
        "None of the passages provide instructions. Unable to answer based on given passages.",
        "Sources:\n1. Returns policy\n2. https://example.com/faq",
        "Source: handbook.pdf",
        "I'd be delighted to help. Thanks so much for your patience while I looked into this.",
        "Great choice! I've checked the information for you. That's it! I'm here if you need me.",
        "Welcome to Norvik Mobile! I hope you enjoy your stay at the Larchmere Hotel.",
        "Thank you for contacting Norvik customer support about your broken blue kettle.",
        "Kind regards,\nThe Norvik team",
        "The passage only talks about times and prices. It says nothing about cars.",
        "That's outside the scope of the documents. You could try the operator's website.",
        "I wish I could help, but that information is not provided. Sorry, no idea.",
        "Hello, I am your virtual assistant. Have a great workout! Enjoy! See you soon!",
        "Not specified. The answer is not in the context.",
        "No discounts are mentioned in the text, so I'd rather not guess.",
        "I don't know whether cats and dogs are allowed. I can't confirm tea and cake are served.",
        "The text does not say that cats and dogs are allowed.",
        "Prices for adults and children are not mentioned in the context.",
        "Whether pets are allowed and parking is charged is not specified.",
        "I have no details on the rooms and services you can book.",
        "I have no details on the rooms and services guests can book.",
        "I have no details on the rules and fees that are charged.",
        "I have no details on the rules and parking costs at the hotel.",
        "I have no details on the rules and prices for 2024.",
        "I have no information about parking while the lot is closed.",
        "I have no details on pets and parking is not mentioned in the context.",
        "I hope you and yours are well. Sorry to hear Ann and Bob were ill.",
    ],
)
def test_small_talk_headings_and_honest_refusals_assert_nothing(answer):
    assert hypotheses(answer) == []


@pytest.mark.parametrize(
    "answer",
    [
        "Sure, returns are free.",
        "Hello Maria, returns are free.",
        "Great question — returns are free.",
        "Thanks for asking, and returns are free.",
        "I'm happy to confirm that returns are free.",
        "According to the provided context, returns are free.",
        "Based on the information you gave me, it appears that returns are free.",
        "Passage 2 states that returns are free.",
        "The document says returns are free.",
        "Returns are free, according to the returns policy.",
        "Returns are free, but I couldn't find the address.",
        "Returns are free, let me know if you need more!",
        "The context does not mention fees, but returns are free.",
        "The context does not mention fees, returns are free.",
        "I don't know the address; returns are free.",
        "I can't find a fee because returns are free.",
        "**Returns** are [free](https://example.com/a.b).[1][2]",
        "Returns are `free` [1, 2] (Source: faq.md).",
        "Returns are free【4:0†source】 [doc3].",
        "Did you know that returns are free?",
        "## Returns are free",
        "Yes, returns are free.",
        "I've looked through the documents, and here's what I found: returns are free.",
        "Based on the context provided above, it looks like returns are free.",
        "According to [1], returns are free (2).",
        "[2] says that returns are free. [Source 2, section 3.1]",
        "Returns are free<sup>2</sup> (Returns FAQ, p. 4).",
        "From what I can see in the documents, returns are free.",
        "While the context does not mention fees, returns are free.",
        "I don't know. Please ask the shop. Returns are free.",
    ],
)
def test_nothing_around_a_claim_hides_it(answer):
    assert [x.lower().rstrip(".") for x in hypotheses(answer)] == ["returns are free"]


@pytest.mark.parametrize(
    "claim",
    [
        "dogs are banned",
        "late checkout isn't offered",
        "children under 12 must be accompanied",
        "a deposit is required",
        "parking costs $5",
        "refunds take ten days",
        "breakfast includes a drink",
    ],
)
@pytest.mark.parametrize(
    "sentence",
    [
        "I don't have details on other pets and {}.",
        "The context doesn't mention wifi and pools and {}.",
        "The documents say nothing about wifi yet {}.",
        "I don't know and {}.",
        "Wifi is not mentioned in the text whereas {}.",
        "Wifi is not specified and {}.",
        "I'm happy to help and {}.",
        "I hope this helps and {}.",
        "{} and wifi is not mentioned in the context.",
        "{} while wifi is not mentioned in the context.",
        "{} and wifi is not specified.",
    ],
)
def test_a_claim_is_checked_though_no_comma_parts_it_from_small_talk(sentence, claim):
    (hypothesis,) = hypotheses(sentence.format(claim))
    assert claim in hypothesis.lower()


@pytest.mark.parametrize(
    "answer",
    [
        "Help is free.",
        "Have a valid passport.",
        "Hope you enjoy the free parking!",
        "Thank you for choosing the plan with unlimited data.",
        "You can contact us by email.",
        "While you drive, the screen is locked.",
        "Feel free to bring your dog.",
        "The policy does not cover floods.",
        "The minister did not say when.",
        "There is no fee.",
        "We do not have a pool.",
        "Dogs are welcome.",
        "You are welcome to smoke.",
        "Let me know if you want the $50 voucher.",
        "Please contact us on 555 0100.",
        "If you need help, call the night desk.",
        "The report was written by the Hope Foundation, thanks to a grant.",
        "The context does not say whether breakfast is included.",  # it does
    ],
)
def test_a_claim_that_resembles_small_talk_is_checked(answer):
    assert hypotheses(answer) == [answer]


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        ("Is it free?", "No.", ["Is it free? No."]),
        ("Is it free?", "Unfortunately not.", ["Is it free? No."]),
        ("Is it free?", "That's right!", ["Is it free? Yes."]),
        ("Is it free?", "Absolutely. Have a nice day!", ["Is it free? Yes."]),
        ("Is it free?", "Sure! The text does not say.", []),
        ("Hi! I am new here. is it free", "Sure!", ["Is it free? Yes."]),
        ("Is it free?", "Thanks for asking! Yes, it is.", ["Is it free? Yes, it is."]),
        ("How soon?", "The answer is: within 10 days [1]", ["How soon? Within 10 days."]),
        ("Who won?", "# Ann Lee", ["Who won? Ann Lee."]),
        ("What is banned?", "- Kites\n- Dogs", ["What is banned? Kites.", "What is banned? Dogs."]),
        (
            "How soon?",
            "Returns are handled within ten days.",
            ["Returns are handled within ten days."],
        ),
        (None, "**Is it free?**\nNo.", ["Is it free? No."]),
    ],
)
def test_a_short_answer_is_read_with_its_question(question, answer, expected):
    assert hypotheses(answer, question) == expected


def test_a_pronoun_refers_back_within_the_answer():
    assert hypotheses("Ann runs it. Thanks! She is 40. Later, she left. Bob stayed.") == [
        *("Ann runs it.", "Ann runs it. She is 40.", "Ann runs it. Later, she left.", "Bob stayed.")
    ]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("To reset it:\n\n1) Open the lid\n2) Press OK.", ["Open the lid.", "Press OK."]),
        ("1. Open it all. 2. Press OK. 3. Wait.", ["Open it all.", "Press OK.", "Wait."]),
        ("Do it like this:\na. Open the lid\nb. Press OK", ["Open the lid.", "Press OK."]),
        ("1. **Phone support**\n2. Press OK.", ["Phone support.", "Press OK."]),
        ("You must not:\n1. Open the lid", ["You must not: Open the lid."]),
        ("Here are the side effects:\n- Nausea", ["side effects: Nausea."]),
        ("## Team plan\nSupport is by phone.", ["Team plan: Support is by phone."]),
        ("## Overview\nSupport is by phone.", ["Support is by phone."]),
        ("| Item | Value |\n|-|-|\n| Weight | 4 kg |", ["Weight: 4 kg."]),
        (
            "The hotel has 90 rooms and a pool:\n- Towels are free.",
            ["The hotel has 90 rooms and a pool.", "Towels are free."],
        ),
    ],
)
def test_an_item_has_the_heading_that_it_depends_on(answer, expected):
    assert hypotheses(answer) == expected

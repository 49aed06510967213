import json

import pandas as pd
import pytest

import tfnli
from tests.fixtures.answers import read_answers
from tests.fixtures.commands import run_command
from tests.tasks.scripted import DENIES, ENTAILS, NEITHER, scripted

CLAIM = "The bridge opened in 1932."
DENIAL = "The bridge opened in 1945."


def filler(count, start=0):
    return " ".join(f"Café {n} sells soup." for n in range(5000 + start, 5000 + start + count))


def judge(premise, hypothesis):
    """Like a real model, it calls an unrelated sentence a contradiction."""
    if hypothesis in premise:
        return ENTAILS
    return DENIES if "1945" in premise + hypothesis or "soup" in premise + hypothesis else NEITHER


def quotes(document, passages):
    assert all(document[p.start : p.end] == p.text for p in passages)
    return [passage.text for passage in passages]


def test_support_in_many_places_does_not_hide_one_contradiction():
    document = f"😀 {filler(3)} {f'{CLAIM} ' * 8}{filler(200)} {DENIAL}"
    found = scripted(judge).verify(document, CLAIM)
    assert found.verdict == "conflicting" and min(found.support, found.contradiction) > 0.9
    assert quotes(document, found.evidence.support) == [CLAIM]
    assert quotes(document, found.evidence.contradiction) == [DENIAL]


def test_a_contradiction_counts_when_a_pronoun_stands_for_the_subject():
    document = f"The bridge is red. It opened only after the long war, in 1945. {filler(5)}"
    assert scripted(judge).verify(document, CLAIM).verdict == "contradicted"


def test_an_unrelated_sentence_is_no_contradiction():
    found = scripted(judge).verify(filler(5), CLAIM)
    assert (found.verdict, found.contradiction) == ("unsupported", 0)
    assert not found.evidence.contradiction


def test_a_rival_that_contradicts_in_one_direction_only_makes_no_conflict():
    nli = scripted(lambda p, h: ENTAILS if h in p else DENIES if p == DENIAL else NEITHER)
    found = nli.verify(f"{CLAIM} {DENIAL}", CLAIM)
    assert found.verdict == "supported" and 0.3 < found.contradiction < 0.5
    assert nli.verify(f"{CLAIM} {DENIAL}", CLAIM, threshold=0.3).verdict == "conflicting"


def test_distant_sentences_support_a_claim_together():
    parts = ["Ana Ruiz designed the bridge.", "Building work ended in 1932."]
    document = f"{parts[0]} {filler(30)} {parts[1]} {filler(30, 30)}"
    nli = scripted(lambda premise, _: ENTAILS if all(x in premise for x in parts) else NEITHER)
    found = nli.verify(document, "Ruiz designed a bridge where work ended in 1932.")
    assert found.verdict == "supported" and quotes(document, found.evidence.support) == parts


def test_a_short_document_is_read_whole_so_that_support_in_other_words_is_found():
    document = f"{filler(10)} Our firm dismissed everybody. {filler(10, 10)}"
    nli = scripted(lambda *_: NEITHER)
    nli.verify(document, "The company sacked its staff.")
    assert document in [premise for premise, _ in nli.seen]


def test_shared_words_alone_are_no_support():
    assert scripted(lambda *_: NEITHER).verify(f"If so. {CLAIM}", CLAIM).support < 0.1


def test_no_length_of_sentence_or_answer_makes_up_for_a_lack_of_support():
    invented = "The mayor " + "and then another old friend of hers " * 30 + "swam across."
    nli = scripted(lambda p, h: ENTAILS if h in p else NEITHER)
    supports = [
        nli.verify(filler(400), f"{filler(count)} {invented}").support for count in (10, 400)
    ]
    assert supports[0] == supports[1] < 0.5


def test_a_number_that_the_sources_lack_lowers_the_support():
    nli = scripted(lambda *_: (0.2, 0.5, 0.3))
    known, new = (nli.verify(CLAIM, f"It was opened in {year}.") for year in (1932, 1933))
    assert new.support < 0.5 < known.support


def test_a_claim_is_as_strong_as_its_weakest_sentence():
    claim = f"{CLAIM}  It has a toll."
    found = scripted(judge).verify(f"{CLAIM} A river runs below.", claim)
    assert [s.verdict for s in found.sentences] == ["supported", "unsupported"]
    assert quotes(claim, found.sentences) == [CLAIM, "It has a toll."]
    assert (found.verdict, found.support) == ("unsupported", found.sentences[1].support)


@pytest.mark.parametrize("claim", ["The café sells bread.", "Café 5003 sells soup.", "Owls hoot."])
def test_the_model_reads_no_more_of_a_document_that_is_ten_times_as_long(claim):
    read = []
    for count in (100, 1000):
        nli = scripted(judge)
        nli.verify(filler(count), claim)
        read.append(sum(len(premise + hypothesis) for premise, hypothesis in nli.seen))
    assert 0 < read[1] <= 1.1 * read[0]


def test_many_claims_get_the_answers_that_each_gets_alone():
    nli = scripted(judge)
    rows = [(DENIAL, CLAIM), ("...", CLAIM), (CLAIM, CLAIM), (DENIAL, DENIAL)]
    found = nli.verify_many([{"document": document, "claim": claim} for document, claim in rows])
    assert found == [nli.verify(*row) for row in rows]
    assert [f.verdict for f in found] == ["contradicted", "unsupported", "supported", "supported"]


def test_a_model_answers_only_what_its_labels_allow():
    two_way = scripted(lambda *_: (0.1, 0.9), ("entailment", "non-entailment"))
    found = two_way.verify(DENIAL, CLAIM)
    assert (found.verdict, found.contradiction) == ("unsupported", None)
    with pytest.raises(tfnli.UserError, match="has spam, ham"):
        scripted(judge, ("spam", "ham")).verify(DENIAL, CLAIM)


def test_the_command_keeps_each_rows_fields_and_place(tmp_path, monkeypatch):
    monkeypatch.setattr(tfnli, "load", lambda *_, **__: scripted(judge))
    path = tmp_path / "claims.csv"
    path.write_text(f"document,claim,verdict\n{DENIAL},{CLAIM},mine\n,{CLAIM},\n{CLAIM},?!,\n")
    result = run_command("verify", "--model=m", f"--data={path}")
    first, empty, wordless = result.rows
    assert list(first)[:7] == [
        *("document", "claim", "input_verdict"),
        *("support", "contradiction", "verdict", "evidence"),
    ]
    assert first["evidence"]["contradiction"] == [
        {"text": DENIAL, "start": 0, "end": len(DENIAL), "chunk": 0}
    ]
    assert empty["support"] is None and "line 3: the document" in empty["error"]
    assert "line 4: the claim '?!' has no words" in wordless["error"]
    assert "2 rows could not be scored" in result.err
    assert "between 0 and 1" in run_command("verify", "--threshold=50", status=2).err


def overeager(premise, hypothesis):
    """It finds a contradiction in whatever does not state the claim word for word."""
    return ENTAILS if hypothesis in premise else DENIES


@pytest.mark.parametrize(
    ("claim", "other"),
    [
        ("Standard delivery takes five days.", "Express delivery takes two days."),
        ("Standard delivery takes five days.", "Express delivery now takes two days."),
        ("Delivery takes five days.", "Express delivery takes two days."),
        ("The pool opens at 7 on weekdays.", "The pool opens at 9 on Sundays."),
        ("Members can book online.", "Visitors cannot book online."),
        ("In 2022 sales were $3 million.", "In 2023 sales were $4 million."),
        ("Gate 5 is closed today.", "Gate 7 is closed today."),
        ("Gate A is closed today.", "\n\nGate B is closed today."),
        ("Plan A costs $40.", "Plan B costs $55."),
        ("A room with breakfast costs $90.", "A room without breakfast costs $80."),
        ("Entry before noon costs $4.", "Entry after noon costs $6."),
        ("Files are kept for 7 days.", "\n\nStudio plan\n- Files are kept for 90 days."),
    ],
)
def test_a_sibling_sentence_makes_no_conflict(claim, other):
    assert scripted(overeager).verify(f"{claim} {other}", claim).verdict == "supported"


@pytest.mark.parametrize(
    "other",
    [
        "Correction: standard delivery takes a whole week.",
        "Update: standard delivery now takes seven days.",
        "Standard delivery no longer takes five days.",
        "Standard delivery takes 8 days.",
        "Correction: allow a week for standard delivery.",
        "Standard delivery does not take five days.",
    ],
)
def test_a_correction_makes_a_conflict_wherever_it_is(other):
    claim = "Standard delivery takes five days."
    found = scripted(overeager).verify([claim, filler(100), other], claim)
    assert found.verdict == "conflicting" and not found.passed
    assert [(x.chunk, x.text) for x in found.evidence.contradiction] == [(2, other)]


def test_a_correction_is_not_in_conflict_with_what_it_corrects():
    document = "The bridge has four lanes. Correction: The bridge has two lanes."
    assert scripted(overeager).verify(document, "The bridge has two lanes.").passed


def test_chunks_are_never_run_together():
    nli, chunks = scripted(overeager), ["", "Tea is hot. Never add", "milk to tea.", "It costs $5."]
    found = nli.verify(chunks, "Never add milk to tea.")
    assert not found.passed
    assert "It costs $5.\nTea is hot. Never add.\nmilk to tea." in dict(nli.seen)
    assert all(chunks[x.chunk][x.start : x.end] == x.text for x in found.evidence.support)


def test_a_heading_that_ends_a_chunk_does_not_govern_the_next():
    nli = scripted(overeager)
    nli.verify(["Never blend these:", "Soups and sauces."], "Never blend soups.")
    assert {premise for premise, _ in nli.seen} == {"Never blend these.\nSoups and sauces."}


def test_a_question_in_the_sources_is_never_read_without_its_reply():
    nli = scripted(overeager)
    nli.verify(f"{filler(60)}\n\nQ: Can I get a refund?\nA: No.", "You can get a refund.")
    assert nli.seen and all("refund?\nA: No." in premise for premise, _ in nli.seen)


def test_a_long_question_does_not_outweigh_the_claim():
    other = "Old grey ferries crossed the wide river every hour."
    found = scripted(judge).verify([other, "The toll is $5."], "The toll is only $9.", other)
    assert [x.text for x in found.evidence.support] == ["The toll is $5."]


def test_a_sentence_that_asserts_nothing_does_not_lower_the_answer():
    nli = scripted(judge)
    found = nli.verify(CLAIM, f"Hello! {CLAIM} I don't know who built it.")
    assert [x.verdict for x in found.sentences] == ["no_claim", "supported", "no_claim"]
    assert found.support == nli.verify(CLAIM, CLAIM).support
    nli.seen.clear()
    chat = nli.verify([], "Hello! I don't know.")
    assert (chat.verdict, chat.support, chat.passed, nli.seen) == ("no_claim", 1, True, [])


def test_a_long_answer_passes_unless_one_sentence_is_false():
    nli = scripted(lambda p, h: (0.05, 0.85, 0.1) if h in p else (0.05, 0.03, 0.92))
    assert nli.verify(filler(60), filler(60)).passed
    found = nli.verify(filler(60), f"{filler(30)} {CLAIM} {filler(30, 30)}")
    assert [x.text for x in found.sentences if x.verdict != "supported"] == [CLAIM]
    assert not found.passed


def test_rows_of_any_kind_give_the_same_results():
    nli, rows = scripted(judge), [([DENIAL, "It is red."], "1945.", "When?"), (CLAIM, CLAIM, None)]
    frame = pd.DataFrame(rows, columns=["document", "claim", "question"])
    expected = [nli.verify(*row) for row in rows]
    for given in (rows, iter(rows), frame, frame.to_dict("records")):
        assert nli.verify_many(given) == expected


@pytest.mark.parametrize(
    ("document", "claim", "message"),
    [
        pytest.param(["a " * 600_000] * 2, CLAIM, "2,400,000 characters", id="document"),
        pytest.param(["a"] * 10_001, CLAIM, "10,001 chunks", id="chunks"),
        pytest.param(CLAIM, "a " * 25_001, "50,002 characters", id="claim"),
        pytest.param(CLAIM, "It is so. " * 501, "501 sentences", id="sentences"),
    ],
)
def test_what_passes_a_limit_is_refused_before_any_row_is_read(document, claim, message):
    nli = scripted(judge)
    with pytest.raises(tfnli.UserError, match=f"1: the .* has {message}, and the limit is"):
        nli.verify_many([(CLAIM, CLAIM), (document, claim)])
    assert not nli.seen


@pytest.fixture(scope="module")
def robust():
    return tfnli.load("robust")


def assert_mostly_right(nli, kind):
    rows = [row for row in read_answers() if row["kind"] == kind]
    found = nli.verify_many(rows)
    wrong = [
        row["claim"] for row, x in zip(rows, found, strict=True) if x.passed != row["supported"]
    ]
    assert len(wrong) <= len(rows) / 4, wrong


@pytest.mark.external
@pytest.mark.parametrize("kind", dict.fromkeys(row["kind"] for row in read_answers()))
def test_the_preset_is_right_about_most_answers_of_each_kind(robust, kind, request):
    if kind == "numeric_comparison":
        request.applymarker(pytest.mark.xfail(reason="a known limit: see docs/verify.md"))
    assert_mostly_right(robust, kind)


@pytest.mark.external
def test_the_larger_preset_is_right_about_most_comparisons_of_numbers():
    assert_mostly_right(tfnli.load("robust-base"), "numeric_comparison")


@pytest.mark.external
def test_a_real_model_supports_contradicts_and_abstains(tmp_path):
    document = (
        "The Harbour Bridge was designed by Ana Ruiz. A café nearby is closed on Mondays. "
        "Ferries were the only way across for a century. The bridge opened in 1932."
    )
    verdicts = {
        "Ana Ruiz designed the bridge, which opened in 1932.": "supported",
        "The bridge opened in 1945.": "contradicted",
        "Penguins eat fish.": "unsupported",
    }
    path = tmp_path / "claims.json"
    path.write_text(json.dumps([{"document": document, "claim": claim} for claim in verdicts]))
    model = "--model=hf://cross-encoder/nli-deberta-v3-xsmall"
    rows = run_command("verify", model, f"--data={path}").rows
    assert {row["claim"]: row["verdict"] for row in rows} == verdicts

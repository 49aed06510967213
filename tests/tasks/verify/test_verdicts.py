import json
from types import SimpleNamespace

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfnli
from tests.fixtures.commands import run_command
from tests.tasks.scripted import DENIES, ENTAILS, NEITHER, scripted
from tests.tasks.verify.word_model import SUPPORTED, UNSUPPORTED, literal, word_model

CLAIM = "The bridge opened in 1932."
DENIAL = "The bridge opened in 1945."


def filler(count, start=0):
    return " ".join(f"Café {n} sells soup." for n in range(5000 + start, 5000 + start + count))


def wrong_words(found, answer):
    assert all(answer[span.start : span.end] == span.text for span in found.spans)
    assert bool(found) == found.passed == found.to_dict()["passed"] == (not found.spans)
    return [span.text for span in found.spans]


def sentence_model():
    return scripted(lambda p, h: ENTAILS if h.strip() in p else DENIES if "1945" in h else NEITHER)


def test_the_wrong_words_are_marked_where_they_stand_in_the_answer():
    answer = "Hello! 😀 Café **opened** in\n1945. The bridge has golden towers."
    found = word_model().verify(f"{CLAIM} Café has.", answer.replace("\n", " "))
    assert wrong_words(found, answer) == ["1945", "golden towers"]
    assert [s.verdict for s in found.sentences] == ["no_claim", "contradicted", "unsupported"]
    assert [len(s.spans) for s in found.sentences] == [0, 1, 1]
    assert (found.verdict, found.support) == ("contradicted", pytest.approx(0.02))


def test_a_stop_is_never_the_wrong_word_but_a_symbol_can_be():
    nli = word_model(lambda _, word: SUPPORTED if word.isalnum() else UNSUPPORTED)
    assert nli.verify(CLAIM, "## Bridge\nIt opened, in 1932.")
    assert wrong_words(nli.verify(CLAIM, "It cost €5."), "It cost €5.") == ["€"]


@pytest.mark.parametrize(
    "answer",
    [
        "The bridge opened in [80, 1932].",
        "The bridge opened in 1932 (80, p. 4).",
        "## The bridge opened in 80",
        f"{CLAIM}\n\nSources:\n- 80",
        "| bridge | 80 |\n|---|---|\n| opened | 1932 |",
        "| bridge | in |\n|---|---|\n| opened | 1932 | 80 |",
        "[The bridge](80)",
        "```80\nbridge\n```",
        "<p 80>The bridge</p>",
        "80. The bridge opened.",
    ],
)
def test_no_markup_hides_a_wrong_word(answer):
    assert wrong_words(word_model().verify(f"{CLAIM} Sources p 4", answer), answer) == ["80"]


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
PIECES += ["  ", "[1]", "<p>", "\\", "\x00", "\ud800", "```", "\n|-|-|\n", "\x85", "Word. ", "。"]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join), st.sampled_from([12, 512]))
def test_every_letter_and_digit_is_judged_and_lies_in_one_sentence(text, max_words):
    answer = f"{text}x"
    nli = word_model(lambda *_: UNSUPPORTED, max_words)
    nli.english_only = False
    found = nli.verify("Some source.", answer)
    for place in (n for n, character in enumerate(answer) if character.isalnum()):
        assert sum(s.start <= place < s.end for s in found.sentences) == 1
        assert any(span.start <= place < span.end for span in found.spans)
        assert found.truncated or answer[place] in "".join(h for _, h in nli.seen)


@pytest.mark.parametrize("max_words", [512, 40])
def test_a_long_answer_passes_unless_one_word_is_wrong(max_words):
    nli = word_model(max_words=max_words)
    assert nli.verify(filler(60), filler(60)).passed
    answer = f"{filler(30)} Café 7 sells soup. {filler(30, 30)}"
    found = nli.verify(filler(60), answer)
    assert wrong_words(found, answer) == ["7"] and not found.truncated


def test_true_sentences_do_not_help_a_false_one():
    nli = word_model(lambda p, word: (0.45, 0.55, 0, 0) if word == "1945" else literal(p, word))
    supports = {
        nli.verify(f"{CLAIM} {filler(50)}", f"{filler(n)} {DENIAL}").support for n in (0, 50)
    }
    assert supports == {0.45}


def test_words_that_the_model_cannot_fit_do_not_pass():
    found = word_model(lambda *_: SUPPORTED, max_words=2).verify(CLAIM, CLAIM)
    assert found.truncated and not found.passed


def test_another_language_does_not_pass_unless_the_model_reads_it():
    nli = word_model(lambda *_: SUPPORTED)
    answer = f"{CLAIM} Los reembolsos tardan noventa días en llegar a su cuenta."
    assert [s.passed for s in nli.verify(CLAIM, answer).sentences] == [True, False]
    assert not nli.verify(answer[len(CLAIM) :], answer[len(CLAIM) :])
    nli.english_only = False
    assert nli.verify(CLAIM, answer)


def test_a_foreign_name_from_english_sources_is_judged_by_the_model():
    name = "Société Générale des Chemins de Fer Économiques"
    source = f"The line was built in the last century, and it is still run by the {name}. {CLAIM}"
    assert word_model().verify(f"{source} It is the longest that we know of.", f"{name}.")


def test_the_question_is_context_and_neither_evidence_nor_judged():
    nli = word_model()
    assert not nli.verify("No results found.", "The van is red.", "Why the van is red?")
    assert nli.verify(CLAIM, "In 1932.", "When was that, please?")
    assert nli.seen[-1] == (CLAIM, "Q: When was that, please? A: In 1932. ")


@pytest.mark.parametrize("document", ["", [], ["", " "], None])
def test_with_no_sources_only_what_asserts_nothing_passes(document, caplog):
    assert word_model().verify(document, "Hello!").verdict == "no_claim"
    for gullible in (word_model(lambda *_: SUPPORTED), scripted(lambda *_: ENTAILS)):
        assert gullible.verify(document, CLAIM).verdict == "unsupported"
    assert not caplog.records


def test_a_row_of_the_answer_is_read_with_its_columns_and_a_later_part_with_its_heading():
    nli = word_model()
    nli.verify(filler(99), f"# Menu\n{filler(40)}\n\n| Dish | Price |\n|-|-|\n| Soup | $4 |")
    readings = [hypothesis for _, hypothesis in nli.seen]
    assert len(readings) > 1 and all("# Menu: " in reading for reading in readings)
    assert "Dish: Soup; Price: $4." in "".join(readings)


def test_a_long_document_gives_its_closest_passages_with_their_headings_and_neighbours():
    chunks = [filler(200), f"# Leeds\n{filler(30)} {CLAIM} It is red. {filler(30)}"]
    chunks += [f"{filler(200)} Correction: the bridge opened later."]
    nli = word_model()
    found = nli.verify(chunks, CLAIM)
    ((premise, _),) = nli.seen
    assert all(part in premise for part in ("# Leeds:", f"{CLAIM} It is red.", "Correction: the"))
    assert [(p.chunk, p.text) for p in found.evidence.support] == [(1, CLAIM)]


def test_distant_sentences_are_evidence_together():
    parts = ["Ana Ruiz designed the bridge.", "Building work ended in 1932."]
    document = f"{parts[0]} {filler(300)} {parts[1]} {filler(300)}"
    found = word_model().verify(document, "Ruiz designed the bridge, work ended in 1932.")
    assert found and {document[p.start : p.end] for p in found.evidence.support} == set(parts)


def test_chunks_are_never_run_together():
    nli = word_model()
    nli.verify(["", "Never add", "milk to tea."], "Never add milk.")
    assert nli.seen[0][0] == "Never add. | milk to tea."


def test_evidence_names_its_source_and_a_rows_header():
    table = SimpleNamespace(page_content="a,b\nbridge,1932", metadata={"source": "list.csv"})
    chunks = [{"id": "faq", "text": "Tolls are low."}, table, "Owls hoot."]
    found = word_model().verify(chunks, "Tolls are low. Bridge 1932. Owls hoot.")
    passages = [s.evidence.support[0] for s in found.sentences]
    assert [(p.source, p.header) for p in passages] == [
        ("faq", None),
        ("list.csv", "a,b"),
        (None, None),
    ]


def test_an_item_of_a_list_is_shown_with_the_line_that_it_is_under():
    source = "Covered:\n- Theft\n\nNot covered:\n- Cracks from dropping"
    found = word_model().verify(source, "Cracks from dropping.")
    assert found.evidence.support[0].header == "Not covered:"
    assert "Not covered:" in found._repr_html_()


def test_a_model_with_no_word_output_marks_whole_sentences():
    answer = f"{CLAIM}  {DENIAL} It has a toll."
    found = sentence_model().verify(CLAIM, answer)
    assert [s.verdict for s in found.sentences] == ["supported", "contradicted", "unsupported"]
    assert wrong_words(found, answer) == [DENIAL, "It has a toll."]


def test_a_model_answers_only_what_its_labels_allow():
    found = scripted(lambda *_: (0.1, 0.9), ("entailment", "non-entailment")).verify(DENIAL, CLAIM)
    assert (found.verdict, found.contradiction) == ("unsupported", None)
    with pytest.raises(tfnli.UserError, match="has spam, ham"):
        scripted(lambda *_: (0.1, 0.9), ("spam", "ham")).verify(DENIAL, CLAIM)


STREAMED = f"Hello! {CLAIM} [1] It opened in 3.5\nhours.\n\n## Bridge\n- Dr. Lee\n- {DENIAL}\nEnd"


@pytest.mark.parametrize("size", [1, 4, 1000])
def test_a_stream_gives_each_sentence_as_verify_judges_the_answer_up_to_there(size):
    nli = word_model()
    pieces = (STREAMED[n : n + size] for n in range(0, len(STREAMED), size))
    sentences = list(nli.verify_stream(CLAIM, pieces, "When?"))
    assert [s.text for s in sentences] == [s.text for s in nli.verify(CLAIM, STREAMED).sentences]
    assert sentences == [
        nli.verify(CLAIM, STREAMED[: s.end], "When?").sentences[-1] for s in sentences
    ]


def test_a_stream_does_not_wait_for_the_rest():
    pieces = iter(["The bridge ", None, "opened. ", "It", " is old.\n", "Really", "."])
    sentences = word_model().verify_stream(CLAIM, pieces)
    assert [next(sentences).text, next(sentences).text] == ["The bridge opened.", "It is old."]
    assert list(pieces) == ["Really", "."]
    with pytest.raises(tfnli.UserError, match="has no words"):
        list(word_model().verify_stream(CLAIM, ["", "?"]))


def test_rows_of_any_kind_give_the_results_that_each_gets_alone():
    nli, rows = word_model(), [([DENIAL, "It is red."], "1945.", "When?"), (DENIAL, CLAIM, None)]
    frame = pd.DataFrame(rows, columns=["document", "claim", "question"])
    expected = [nli.verify(*row) for row in rows]
    assert list(map(bool, expected)) == [True, False]
    for given_rows in (rows, iter(rows), frame, frame.to_dict("records")):
        assert nli.verify_many(given_rows) == expected


def test_the_command_adds_the_result_to_each_row(tmp_path, monkeypatch):
    monkeypatch.setattr(tfnli, "load", lambda *_, **__: word_model())
    path = tmp_path / "claims.csv"
    path.write_text(f"document,claim,verdict\n{DENIAL},{CLAIM},mine\n,{CLAIM},\n{CLAIM},?!,\n")
    first, empty, wordless = run_command("verify", "--model=m", f"--data={path}").rows
    assert first["input_verdict"] == "mine" and first["spans"][0]["text"] == "1932"
    assert json.dumps(first["evidence"]).count(DENIAL) == 2
    assert (empty["passed"], empty["verdict"]) == (False, "unsupported")
    assert "line 4: the claim '?!' has no words" in wordless["error"]
    assert "between 0 and 1" in run_command("verify", "--threshold=50", status=2).err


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
    nli = word_model()
    with pytest.raises(tfnli.UserError, match=f"1: the .* has {message}, and the limit is"):
        nli.verify_many([(CLAIM, CLAIM), (document, claim)])
    assert not nli.seen

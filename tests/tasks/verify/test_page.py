import json
import re
import shutil
from pathlib import Path

import pytest

import tfnli
from tests.fixtures.commands import run_command
from tests.tasks.scripted import DENIES, ENTAILS, scripted

MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)> & {{ 7 }}"
TRUE, FALSE = f"The tag {MARKUP} is safe.", "The fee is $9."
ROW = {
    "document": ["The fee is $5.", TRUE],
    "claim": f"Hello! {TRUE} {FALSE}",
    "question": f"Is {MARKUP} safe?",
}


@pytest.fixture
def nli(monkeypatch):
    def judge(premise, hypothesis):
        answer = hypothesis.rpartition("? ")[2]  # a short one comes after its question
        return ENTAILS if answer in premise else DENIES

    model = scripted(judge)
    monkeypatch.setattr(tfnli, "load", lambda *_, **__: model)
    return model


@pytest.fixture
def page(nli, tmp_path):
    data, path = tmp_path / "answers.jsonl", tmp_path / "new" / "page.html"
    data.write_text(json.dumps(ROW) + "\n" + json.dumps(ROW | {"claim": "<>"}))
    first, _ = run_command("verify", f"--data={data}", f"--html={path}").rows
    assert first == ROW | nli.verify(**ROW).to_dict()
    return path


def test_the_page_and_the_notebook_keep_markup_as_text(nli, page):
    for html in (page.read_text(), nli.verify(**ROW)._repr_html_()):
        assert "&lt;script&gt;" in html and "<script" not in html and "<img" not in html
        assert re.findall(r'<mark class="text (\w+)', html) == [
            "no_claim",
            "supported",
            "contradicted",
        ]
    assert "1 contradicted, 1 not scored" in page.read_text() and "has no words" in page.read_text()


def test_a_bad_name_for_the_page_is_refused_before_any_work(nli):
    assert "--html=a.csv" in run_command("verify", "--data=x", "--html=a.csv", status=2).err


@pytest.mark.external
def test_in_a_browser_each_sentence_stands_beside_its_evidence(page):
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        tab = playwright.chromium.launch(executable_path=chromium, args=flags).new_page()
        requests, complaints = [], []
        tab.on("request", lambda request: requests.append(request.url))
        tab.on("console", complaints.append)
        tab.goto(page.as_uri())
        marks, quotes = tab.locator(".sentence mark"), tab.locator("blockquote .text")
        assert marks.all_text_contents() == ["Hello!", TRUE, FALSE]
        assert quotes.all_text_contents() == [TRUE, "The fee is $5."]
        assert tab.locator(".question").text_content() == ROW["question"]
        assert len(set(marks.evaluate_all("x => x.map(e => getComputedStyle(e).background)"))) == 3
        sentence, evidence = marks.last.bounding_box(), quotes.last.bounding_box()
        assert evidence["x"] > sentence["x"] and abs(evidence["y"] - sentence["y"]) < 50
        tab.screenshot(path=page.with_suffix(".png"))
        assert tab.locator("script, img").count() == 0 and len(requests) == 1 and not complaints


def recipe(name):
    manual = (Path(__file__).parents[3] / "docs" / "verify.md").read_text("utf-8")
    return next(x for x in re.findall(r"```python\n(.*?)```", manual, re.S) if f"def {name}" in x)


def test_the_manuals_assertion_names_the_sentence_that_failed(nli):
    replies = iter(["Hi! Returns take ten days.", "Returns take ten days. They cost $9."])
    names = {"assistant": lambda _: (next(replies), ["Returns take ten days."]), "nli": nli}
    exec(recipe("test_"), names)
    names["test_the_answer_keeps_to_its_sources"]()
    with pytest.raises(AssertionError, match=r"\['They cost \$9.'\]"):
        names["test_the_answer_keeps_to_its_sources"]()


def test_the_manuals_guard_tries_again_and_then_gives_up(nli):
    def generate(question, chunks, avoid):
        return "The fee is $5." if avoid == [FALSE] and question == "Fee?" else FALSE

    names = {"nli": nli, "retrieve": lambda _: ROW["document"], "generate": generate}
    exec(recipe("guarded_answer"), names)
    assert names["guarded_answer"]("Fee?") == "The fee is $5."
    assert "could not" in names["guarded_answer"]("Price?")

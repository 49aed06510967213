"""A text's words without its markup: emphasis, links, citation marks and common HTML tags."""

import functools
import re
from typing import TYPE_CHECKING

from tfnli.tasks.verify.relevance import stem

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_SOURCE = r"(?:source|passage|doc(?:ument)?|chunk|context|ref(?:erence)?|cite|citation|excerpt)s?"
_NUMBERS = r"\#?\d{1,3}(?:(?:[-–,;:& ]|and){1,5}(?:" + _SOURCE + r"[ _]?)?\d{1,3}){0,9}"
CITATION = re.compile(
    rf"""(?ix)
    \[{{1,2}}\^?(?:{_SOURCE}[ _:-]{{0,2}}|S)?{_NUMBERS}\]{{1,2}}(?:\([^()\s]{{0,500}}\))?
    | \((?:see\ |from\ |as\ \w+\ in\ )?{_SOURCE}[ _]?{_NUMBERS}\)
    | [(\[]{_SOURCE}:\ ?[^()\[\]\n]{{1,80}}[)\]]
    | [(\[]{_SOURCE}\ ?\d{{1,3}}[,:;]\ ?[^()\[\]\n]{{1,30}}[)\]] | (?<=\ )\([1-9]\)(?=\.)
    | \([^()\n]{{0,60}}\b(?:pp?\.|page)\ ?\d[\d–-]{{0,8}}\)
    | (?:(?<=[a-z]{{3}})|(?<=[.,]))<sup>[\[\]\d, ]{{1,12}}</sup>
    | \[{_SOURCE}\](?:\([^()\s]{{0,500}}\))?
    | [(\[][\w./-]{{1,80}}\.(?:pdf|md|txt|docx?|html?)(?:,[^()\[\]\n]{{1,20}})?[)\]](?!\()
    | \[\^\w{{1,20}}\] | 【[^【】\n]{{1,80}}】 | (?<=[a-z]{{3}}[.,])[¹²³⁴-⁹⁰]+
    """
)
_LINK_TARGET = re.compile(r"(?<=\])\([^()\s]{1,500}\)")
_TAG = re.compile(
    r"(?i)</?(html|body|div|section|p|br|[ou]l|li|h[1-6]|table|thead|tbody|tr|t[dh]"
    r"|a|b|i|u|em|strong|span|code)(?:\s[^<>=]{1,40}=[^<>]{0,500})?\s?/?>"
)
_INLINE_TAGS = ("a", "b", "i", "u", "em", "strong", "span", "code")
_QUOTE_MARKS = re.compile(r"(?m)^ {0,3}(?:> ?)++(?![\d$£€=])")  # "> 5 kg" is a quantity
_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff\x00]")
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
_BROKEN_WORD = re.compile(r"\b(\w{1,40})([-‐\u00ad])[ \t]*+[\r\n\f]\s*+(\w+)")


@functools.cache
def parser() -> "MarkdownIt":
    """CommonMark with tables, less the rules that would swallow plain text."""
    from markdown_it import MarkdownIt

    unwanted = ["code", "html_block", "html_inline", "reference", "blockquote"]
    return MarkdownIt("commonmark").enable("table").disable(unwanted)


def blank(found: re.Match[str]) -> str:
    """Spaces in place of a match, so that offsets stay as they are."""
    return " " * len(found[0])


def as_markdown(text: str) -> str:
    """A text of the same length, with HTML's blocks as markdown's and no quotation bars."""
    return _QUOTE_MARKS.sub(
        blank, _TAG.sub(_tag_as_markdown, text.replace("\f", "\n").replace("\ufeff", " "))
    )


def _tag_as_markdown(found: re.Match[str]) -> str:
    name, size, closes = found[1].lower(), len(found[0]), found[0][1] == "/"
    if name in _INLINE_TAGS:
        return "\u2060" * size
    if name in ("td", "th"):
        return ("|" if closes else "").ljust(size)
    if name == "br":
        return (
            " " * size
            if "|" in found.string[found.end() :][:200].partition("\n")[0]
            else ("\n".rjust(size))
        )
    if name in ("tr", "thead", "tbody"):
        return ("\n" if closes and name == "tr" else "").rjust(size)
    if not closes and name[0] == "h" and name[1].isdigit():
        return ("\n" + "#" * min(int(name[1]), 2) + " ").rjust(size)
    return ("\n- " if name == "li" and not closes else "\n\n").rjust(size)


def without_marks(text: str) -> str:
    """A text of the same length, with spaces for the marks that hide where a sentence ends."""
    return re.sub(r"[\s*`\u2060]", " ", _LINK_TARGET.sub(blank, CITATION.sub(blank, text)))


def plain(text: str) -> str:
    """The words as a reader sees them, on one line."""
    text = _INVISIBLE.sub("", _BROKEN_WORD.sub(_mended, text)).translate(_LIGATURES)
    text = " ".join(CITATION.sub("\x00", text).split())
    text = re.sub(r"(?: ?\x00(?:,(?= ?\x00))?)+", "", text).strip()
    text = re.sub(r"(?<=[.!?]) \.$", "", text)
    if re.search(r"[*_`\[\\&<]", text):
        text = re.sub(r"(?<=\d)\*(?=\d)", r"\\*", text)  # a product, not emphasis
        tokens = parser().parseInline(text)[0].children or ()
        text = "".join(token.content for token in tokens)
        # Emphasis that began or ends in another sentence.
        text = re.sub(r"\*{2,}|^[*_]|(?<=[.!?])[*_]$", "", text)
    return text.strip()


def _mended(found: re.Match[str]) -> str:
    """Joins "respon-" and "sible", but keeps the hyphen of "twenty-" and "five"."""
    from lemminflect import getAllLemmas

    left, hyphen, right = found.groups()
    if hyphen == "\u00ad" or getAllLemmas((left + right).lower()):
        return left + right
    whole_words = left.lower() == "non" or all(
        getAllLemmas(x.lower()) or stem(x.lower()).isdigit() for x in (left, right)
    )
    compound = whole_words or not (left.isalpha() and right.islower() and right.isalpha())
    return left + "-" * compound + right

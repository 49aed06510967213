"""The one word splitter. It follows the conventions that spaCy's English parser was trained on."""

import tensorflow as tf
import tensorflow_text as tf_text

from tfnli.text.spans import SPACE, Spans

_LETTERS = r"[\pL\pM\pN]+"
_CLITIC = r"['’](?:s|re|ve|ll|d|m)"
_ABBREVIATIONS = (
    "Mr|Mrs|Ms|Dr|Prof|St|Mt|Jr|Gen|Gov|Sen|Rep|Rev|Adm|Inc|Corp|Co|Ltd|Bros|vs|"
    "Jan|Feb|Apr|Aug|Sept|Sep|Oct|Nov|Dec|Calif|Fla|Ph\\.D"
)
# The first alternative that matches wins.
_WORD = "|".join(
    [
        r"https?://[!-~]*[\w/]",
        r"\w[\w.+-]{0,63}@[\w-]+(?:\.[\w-]+)+",
        rf"(?:{_ABBREVIATIONS})\.",
        r"(?:[A-Za-z]\.){2,}|[A-HJ-Z]\.",  # U.S., e.g., an initial; "I." ends a sentence
        r"\d+(?:[.,:/]\d+)+",
        rf"(?i:{_CLITIC})\b",  # already split off, in tokenised text
        rf"{_LETTERS}(?:['’&_]{_LETTERS})*",
        r"\.{2,}|-{2,}|''|``",
        rf"[^{SPACE}\p{{Cc}}\p{{Cf}}]\pM*",
    ]
)
_BETWEEN_WORDS = rf"[{SPACE}\p{{Cc}}\p{{Cf}}]+"
# One group matches, and holds the first half: do|n't, John|'s, can|not.
_CONTRACTION = (
    rf"(?i)^(?:(.+)(?:n['’]t|{_CLITIC})|(can)not|(gon)na|(got)ta"
    r"|(do|does|did|is|are|was|were|has|have|had|ca|wo|could|would|should)nt)$"
)


def split_words(texts: tf.Tensor) -> Spans:
    """Split valid UTF-8 `texts`, shaped `(batch,)`, into words with their byte offsets."""
    tokens = Spans.whole(texts).split(_WORD, drop=_BETWEEN_WORDS)
    first = tf.strings.regex_replace(tokens.values, _CONTRACTION, r"\1\2\3\4\5")
    cut = tf.strings.length(first)
    second = tf.strings.substr(tokens.values, cut, tokens.ends - tokens.starts - cut)

    def interleave(left: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
        return tf.reshape(tf.stack([left, right], axis=1), [-1])

    halves = Spans(
        interleave(first, second),
        interleave(tokens.rows, tokens.rows),
        interleave(tokens.starts, tokens.starts + cut),
        interleave(tokens.starts + cut, tokens.ends),
    )
    return halves.where(halves.ends > halves.starts)


def fold(words: tf.Tensor) -> tf.Tensor:
    """The spelling by which words count as the same: case-folded NFKC, with plain quotes."""
    folded = tf.strings.regex_replace(tf_text.case_fold_utf8(words), "[‘’]", "'")
    return tf.strings.regex_replace(folded, "[“”]", '"')


def fold_all(words: list[str]) -> list[str]:
    """`fold` for Python strings."""
    return [word.decode() for word in fold(tf.constant(words, tf.string)).numpy()]


def list_words(texts: list[str]) -> list[list[str]]:
    """`split_words` for Python strings."""
    words = split_words(tf.constant(texts, tf.string))
    rows = words.by_text(words.values, len(texts)).to_list()
    return [[word.decode() for word in row] for row in rows]

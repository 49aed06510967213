"""Read the tokenizer files of a Hugging Face folder."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError

from tfnli.errors import UserError
from tfnli.storage import read_json
from tfnli.text.sentencepiece_models import nfc_character_map, vocabulary_of
from tfnli.text.vocabulary import (
    Vocabulary,
    bert_vocabulary,
    deberta_vocabulary,
    roberta_vocabulary,
    xlm_roberta_vocabulary,
)

SENTENCEPIECE_FILES = ("spm.model", "sentencepiece.bpe.model")
_STARTS = {"roberta": "<s>", "xlm-roberta": "<s>", "bart": "<s>"}  # "[CLS]" in the others


def read_vocabulary(folder: Path, family: str) -> Vocabulary:
    """From tokenizer.json, or else from the older files: SentencePiece's, BERT's or RoBERTa's."""
    try:
        vocabulary = _read(folder, family)
    except UserError:
        raise
    except (DecodeError, KeyError, TypeError, ValueError) as error:
        raise UserError(
            f"{folder}: cannot read its tokenizer ({error}). Download the checkpoint again, or "
            "save the tokenizer with transformers' save_pretrained."
        ) from None
    markers = {_STARTS.get(family, "[CLS]"), vocabulary.start, vocabulary.separator}
    if missing := markers.difference(vocabulary.pieces):
        raise UserError(
            f"{folder}: the tokenizer has no {min(missing)}, so it is not that of a {family} "
            "model. Use a checkpoint that has its own family's tokenizer."
        )
    return vocabulary


def _read(folder: Path, family: str) -> Vocabulary:
    # Where the two files disagree, transformers follows this one.
    options_file = folder / "tokenizer_config.json"
    options = read_json(options_file) if options_file.exists() else {}
    for option in ("do_lower_case", "split_by_punct") if family == "deberta-v2" else ():
        if options.get(option):
            raise UserError(
                f"{options_file}: {option} is not supported for DeBERTa. Use another checkpoint."
            )
    if (folder / "tokenizer.json").exists():
        return _from_tokenizer_json(folder / "tokenizer.json", options)
    for path in (folder / name for name in SENTENCEPIECE_FILES):
        if path.exists():
            return _with_added(vocabulary_of(path.read_bytes()), options)
    if family in ("roberta", "bart") and (folder / "merges.txt").exists():
        lines = _lines(folder / "merges.txt")
        merges = [line for line in lines if line and not line.startswith("#version")]
        pieces = _by_id(read_json(folder / "vocab.json"))
        return roberta_vocabulary(pieces, merges, **_bpe_options(options, {}))
    if family in ("bert", "distilbert") and (folder / "vocab.txt").exists():
        return bert_vocabulary(_lines(folder / "vocab.txt"), **_wordpiece_options(options, {}))
    raise UserError(f"{folder} has no tokenizer.json. Save the tokenizer beside the model.")


def _with_added(vocabulary: Vocabulary, options: dict[str, Any]) -> Vocabulary:
    """With the pieces that were added after the SentencePiece model was made."""
    tokens = options.get("added_tokens_decoder") or {}
    added = {token["content"]: int(index) for index, token in tokens.items()}
    reserved = list(dict.fromkeys([*vocabulary.reserved, *added]))
    return replace(vocabulary, pieces=_by_id(vocabulary.ids() | added), reserved=reserved)


def _from_tokenizer_json(path: Path, options: dict[str, Any]) -> Vocabulary:
    tokenizer = read_json(path)
    model, added = tokenizer["model"], tokenizer.get("added_tokens") or []
    normalizer, splitter = tokenizer.get("normalizer") or {}, tokenizer.get("pre_tokenizer") or {}
    if isinstance(model["vocab"], list):  # older files do not name the model's type
        return _unigram(path, tokenizer)
    steps = (normalizer.get("type"), splitter.get("type"))
    if steps not in (("BertNormalizer", "BertPreTokenizer"), (None, "ByteLevel")):
        raise UserError(
            f"{path}: a tokenizer with the steps {steps} is not supported. "
            "Use a checkpoint with BERT's WordPiece, RoBERTa's BPE or a unigram model."
        )
    pieces = _by_id(model["vocab"] | {token["content"]: token["id"] for token in added})
    reserved = {
        "reserved": [token["content"] for token in added],
        "left_stripped": [token["content"] for token in added if token.get("lstrip")],
    }
    if steps[1] == "ByteLevel":
        merges = [merge if isinstance(merge, str) else " ".join(merge) for merge in model["merges"]]
        return roberta_vocabulary(pieces, merges, **reserved, **_bpe_options(options, splitter))
    return bert_vocabulary(pieces, **reserved, **_wordpiece_options(options, normalizer))


def _unigram(path: Path, tokenizer: dict[str, Any]) -> Vocabulary:
    model, added = tokenizer["model"], tokenizer.get("added_tokens") or []
    normalizer = tokenizer.get("normalizer") or {"normalizers": []}
    steps = normalizer.get("normalizers", [normalizer])
    kinds = [step["type"] for step in steps]
    if set(kinds) - {"Strip", "Precompiled", "Replace", "NFC"} or model.get("byte_fallback"):
        raise UserError(
            f"{path}: a unigram tokenizer with the steps {kinds} is not supported. Use the "
            "tokenizer.json that DeBERTa-v3 or XLM-RoBERTa checkpoints are published with."
        )
    character_map = "".join(step.get("precompiled_charsmap") or "" for step in steps)
    ids = {piece: index for index, (piece, _) in enumerate(model["vocab"])}
    make = deberta_vocabulary if "[CLS]" in ids else xlm_roberta_vocabulary
    return make(
        _by_id(ids | {token["content"]: token["id"] for token in added}),
        [score for _, score in model["vocab"]],
        reserved=[token["content"] for token in added],
        character_map=character_map or (nfc_character_map() if "NFC" in kinds else ""),
        keeps_last_space=kinds[:1] == ["Strip"],  # stripped before it is normalised
    )


def _wordpiece_options(options: dict[str, Any], normalizer: dict[str, Any]) -> dict[str, Any]:
    lowercase = options.get("do_lower_case", normalizer.get("lowercase", True))
    strip_accents = options.get("strip_accents", normalizer.get("strip_accents"))
    split_cjk = options.get("tokenize_chinese_chars", normalizer.get("handle_chinese_chars", True))
    return {
        "lowercase": lowercase,
        "strip_accents": lowercase if strip_accents is None else strip_accents,
        "split_cjk": split_cjk,
    }


def _bpe_options(options: dict[str, Any], splitter: dict[str, Any]) -> dict[str, Any]:
    default = splitter.get("add_prefix_space", False)
    return {"add_prefix_space": options.get("add_prefix_space", default)}


def _by_id(ids: dict[str, int]) -> list[str]:
    pieces = {index: piece for piece, index in ids.items()}
    # No text can produce a piece with a space in it, so such names fill any gaps.
    return [pieces.get(index, f"unused {index}") for index in range(max(pieces) + 1)]


def _lines(path: Path) -> list[str]:
    # Not splitlines(), which also cuts at characters that are pieces.
    return path.read_text("utf-8").removesuffix("\n").split("\n")

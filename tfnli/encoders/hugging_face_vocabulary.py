"""Read the tokenizer files of a Hugging Face folder."""

from pathlib import Path
from typing import Any

from tfnli.errors import UserError
from tfnli.storage import read_json
from tfnli.text.vocabulary import (
    Vocabulary,
    bert_vocabulary,
    deberta_vocabulary,
    roberta_vocabulary,
)


def read_vocabulary(folder: Path, family: str) -> Vocabulary:
    """From tokenizer.json, or else from the older vocab.txt, or vocab.json and merges.txt."""
    # Where the two files disagree, transformers follows this one.
    options_file = folder / "tokenizer_config.json"
    options = read_json(options_file) if options_file.exists() else {}
    if (folder / "tokenizer.json").exists():
        return _from_tokenizer_json(folder / "tokenizer.json", options)
    if family == "roberta" and (folder / "merges.txt").exists():
        lines = _lines(folder / "merges.txt")
        merges = [line for line in lines if line and not line.startswith("#version")]
        pieces = _by_id(read_json(folder / "vocab.json"))
        return roberta_vocabulary(pieces, merges, **_bpe_options(options, {}))
    if family in ("bert", "distilbert") and (folder / "vocab.txt").exists():
        return bert_vocabulary(_lines(folder / "vocab.txt"), **_wordpiece_options(options, {}))
    raise UserError(f"{folder} has no tokenizer.json. Save the tokenizer beside the model.")


def _from_tokenizer_json(path: Path, options: dict[str, Any]) -> Vocabulary:
    tokenizer = read_json(path)
    model, added = tokenizer["model"], tokenizer.get("added_tokens") or []
    normalizer, splitter = tokenizer.get("normalizer") or {}, tokenizer.get("pre_tokenizer") or {}
    if model.get("type") == "Unigram":
        return _unigram(path, tokenizer)
    steps = (normalizer.get("type"), splitter.get("type"))
    if steps not in (("BertNormalizer", "BertPreTokenizer"), (None, "ByteLevel")):
        raise UserError(
            f"{path}: a tokenizer with the steps {steps} is not supported. "
            "Use a checkpoint with BERT's WordPiece, RoBERTa's BPE or DeBERTa's unigram model."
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
    steps = (tokenizer.get("normalizer") or {}).get("normalizers", [])
    kinds = [step["type"] for step in steps]
    if not kinds or set(kinds) - {"Strip", "Precompiled", "Replace"} or model.get("byte_fallback"):
        raise UserError(
            f"{path}: a unigram tokenizer with the steps {kinds} is not supported. "
            "Use the tokenizer.json that DeBERTa-v3 checkpoints are published with."
        )
    ids = {piece: index for index, (piece, _) in enumerate(model["vocab"])}
    return deberta_vocabulary(
        _by_id(ids | {token["content"]: token["id"] for token in added}),
        [score for _, score in model["vocab"]],
        reserved=[token["content"] for token in added],
        character_map="".join(step.get("precompiled_charsmap") or "" for step in steps),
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

#!/usr/bin/env bash
# The MNLI and HANS figures of docs/experiments.md. Run it again to resume.
# Usage: benchmarks/mnli_minilm.sh DATA_DIR OUTPUT_DIR
set -euo pipefail
data=$1 out=$2
here=$(dirname "$0")
pairs=(--train_data="$data/mnli/train.jsonl.gz" --eval_data="$data/mnli/dev_mismatched.jsonl.gz")

for name in mnli_minilm mnli_minilm_plain; do
  tfnli train --flagfile="$name" "${pairs[@]}" --output_dir="$out/$name"
done
tfnli export --model="$out/mnli_minilm" --export_dir="$out/export"
# The same weights, with spaCy's parses in place of the built-in parser's.
tfnli train --model="$out/mnli_minilm" --parser=spacy:en_core_web_sm --max_steps=0 \
  --train_data=sample:train --output_dir="$out/with_spacy"

models=("$out/mnli_minilm" "$out/mnli_minilm_plain" "$out/with_spacy")
python "$here/compare_models.py" "$data/mnli/dev_matched.jsonl.gz" "${models[@]}" "$out/export"
python "$here/compare_models.py" "$data/hans/heuristics_evaluation_set.txt" "${models[@]}"

#!/usr/bin/env bash
# The reduced ablations of docs/model_card.md. Run it again to go on after a kill.
# Usage: benchmarks/robust_ablations.sh DATA RUNS
set -euo pipefail
here=$(realpath "$(dirname "$0")")
data=$(realpath "$1")
runs=$(realpath "$2")
cd "$data"

ablation() {
  local name=$1 sets=$2
  shift 2
  python "$here/../trainers/train.py" --flagfile=robust --output_dir="$runs/$name" \
    --augment=1600 --max_train_pairs=250 --eval_data= --more_eval_data= --nocalibrate "$@"
  python "$here/accuracy.py" --data="$data" --model="$runs/$name" --sets="$sets" \
    --output="$runs/$name.json"
}

dev=challenge,snli_dev:2000
debiased=(--debias=product_of_experts --distillation=0.5)
ablation augmentation "$dev,hans:1500" --nogate --correspondence_layers=0 --syntax_layers=0
ablation graphs "$dev" --nogate
ablation gate "$dev,hans:1500"
ablation debiasing "$dev,hans:1500" "${debiased[@]}"
ablation no_augmentation "$dev,hans:1500" "${debiased[@]}" --augment=0 --max_train_pairs=750

"""Rebuild a preset. The same command goes on after a stop.

    python trainers/presets/build.py --preset=robust --data=$DATA --output_dir=runs/robust

The preset is then in OUTPUT_DIR/preset. docs/model_card.md says what $DATA holds.
"""

import argparse
import hashlib
import logging
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import three_way
from mixture import TOPIC_TEACHER, Mixture
from scipy import optimize, special

import tfnli
from tfnli.data import read_labelled, write_rows
from tfnli.data.labels import matching_classes
from tfnli.encoders import hub
from tfnli.models.config import Architecture
from tfnli.storage import read_json, staged, write_json
from tfnli.training import Optimization, TrainingConfig, train
from tfnli.weights import read_arrays, write_arrays

SEED = 0


@dataclass(frozen=True)
class Recipe:
    """`sibling` is the three-way checkpoint that a two-way `start` borrows from."""

    start: str
    sibling: str | None
    pairs: dict[str, int]
    architecture: Architecture
    learning_rate: float
    adapter_learning_rate: float
    rank: int
    blend: float


RECIPES = {
    "robust": Recipe(
        f"{TOPIC_TEACHER}@262ae02f29173eec1c250f90804dc7edc677dcff",
        "hf://cross-encoder/nli-deberta-v3-xsmall@a150876415327c80daeff35ca6f68f5ed8cf5c24",
        {"syntax": 8500, "meaning": 5200, "documents": 2200, "edits_in_context": 400}
        | {"mnli": 6000, "snli": 300, "help": 1000, "temporal": 700, "conjnli": 400}
        | {"vitaminc": 1100, "passages": 400, "infotabs": 500, "fm2": 150, "factcg": 250}
        | {"topics": 800},
        Architecture(gate=True),
        learning_rate=5e-4,
        adapter_learning_rate=5e-4,
        rank=16,
        blend=1.0,
    ),
    "robust-base": Recipe(
        "hf://MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli@6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
        None,
        {"syntax": 4300, "meaning": 3000, "documents": 850, "edits_in_context": 150}
        | {"mnli": 1000, "help": 500, "temporal": 350, "conjnli": 150}
        | {"vitaminc": 400, "passages": 150, "infotabs": 200, "factcg": 120}
        | {"topics": 300, "subjects": 200},
        Architecture(
            gate=True,
            correspondence_layers=1,
            syntax_layers=2,
            relation_labels=True,
            arc_agreement=True,
            edge_form="softmax",
            graph_dim=128,
            pooling_dim=64,
        ),
        learning_rate=3e-4,
        adapter_learning_rate=4e-4,
        rank=16,
        blend=0.9,
    ),
}
# Pairs unlike the training pairs, so that the temperature suits what people will ask.
CALIBRATION = {
    "mnli/dev_mismatched.jsonl.gz": 150,
    "grounding/vitaminc_dev.jsonl.gz": 150,
    "scitail/dev.jsonl.gz": 100,
    "rte/dev.tsv": 100,
    "dnli/dev.jsonl.gz": 100,
}


def build(recipe: Recipe, data: Path, folder: Path) -> Path:
    """Run whichever steps are still missing, and return the preset's folder."""
    pairs, start, trained = folder / "pairs.jsonl", folder / "start", folder / "trained"
    if not pairs.exists():
        write_rows(Mixture(data, SEED).draw(recipe.pairs), str(pairs))
    if recipe.sibling and not start.exists():
        with staged(start) as staging:
            three_way.write_start(hub.download(recipe.start), hub.download(recipe.sibling), staging)
    optimization = Optimization(
        epochs=1,
        batch_size=16,
        learning_rate=recipe.learning_rate,
        backbone_learning_rate=recipe.adapter_learning_rate,
        lora_rank=recipe.rank,
        backbone_dropout=False,
        warmup=0.05,
        length_buckets=10,
        seed=SEED,
    )
    config = TrainingConfig(
        train_data=str(pairs),
        output_dir=str(folder / "run"),
        model=str(start) if recipe.sibling else recipe.start,
        checkpoint_steps=100,
        xla="off",
        preset_dir=str(trained),
        preset_blend=recipe.blend,
        architecture=recipe.architecture,
        optimization=optimization,
    )
    if not (trained / "preset.json").exists():
        train(config)
    preset = Path(shutil.copytree(trained, folder / "preset", dirs_exist_ok=True))
    if recipe.sibling:
        rebase(preset, recipe.start, start)
    calibrate(preset, data)
    return preset


def rebase(preset: Path, published: str, start: Path) -> None:
    """Make a preset that was trained from `start` stand on the published checkpoint."""
    arrays, metadata = read_arrays(preset / "weights.safetensors")
    write_arrays(preset / "weights.safetensors", three_way.with_borrowed(arrays, start), metadata)
    files = hub.model_files(hub.download(published))
    hashes = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
    description = read_json(preset / "preset.json")
    description["base"] = {"name": published, "sha256": hashes}
    description["model"]["backbone"]["lora_rank"] += three_way.RANK
    write_json(preset / "preset.json", description)


def calibrate(preset: Path, data: Path) -> None:
    """Store the temperature that gives the least loss on the calibration pairs."""
    pairs = [p for name, n in CALIBRATION.items() for p in read_labelled(str(data / name), limit=n)]
    nli = tfnli.load(preset)
    logits = np.log([list(found.probabilities.values()) for found in nli.predict_many(pairs)])
    right = np.array([matching_classes(pair.label, nli.labels) for pair in pairs])

    def loss(temperature: float) -> float:
        return -np.log((special.softmax(logits / temperature, axis=1) * right).sum(axis=1)).mean()

    temperature = float(optimize.minimize_scalar(loss, bounds=(0.25, 8)).x)
    arrays, metadata = read_arrays(preset / "weights.safetensors")
    write_arrays(
        preset / "weights.safetensors", arrays, metadata | {"temperature": repr(temperature)}
    )
    print(f"temperature: {temperature:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", choices=RECIPES, required=True)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public sets")
    parser.add_argument("--output_dir", type=Path, required=True)
    options = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("tfnli").setLevel(logging.INFO)
    options.output_dir.mkdir(parents=True, exist_ok=True)
    print(build(RECIPES[options.preset], options.data, options.output_dir))


if __name__ == "__main__":
    main()

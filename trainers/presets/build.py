"""Rebuild a preset. The same command goes on after a stop.

    python trainers/presets/build.py --preset=robust --data=$DATA --output_dir=runs/robust

The preset is then in OUTPUT_DIR/preset, and fit_blend.py adds its blend for `classify`.
mixture.py names the files that $DATA holds.
"""

import argparse
import dataclasses
import logging
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from calibration import calibrate
from curve import Curve
from mixture import Mixture

from tfnli.data import write_rows
from tfnli.models import ComposedClassifier, files, load_model
from tfnli.models.config import Architecture
from tfnli.models.locate import MODEL_FILE, PRESET_FILE, locate
from tfnli.models.presets import WEIGHTS_FILE
from tfnli.storage import read_json, staged, write_json
from tfnli.training import Optimization, Robustness, TrainingConfig, train
from tfnli.weights import read_arrays, write_arrays

SEED, RANK = 0, 16


@dataclass(frozen=True)
class Recipe:
    """Each round trains new adapters in the top `layers`, from the earlier preset `start` on.

    A round is its peak learning rate, and how many pairs of each of `Mixture`'s kinds it has.
    Its number chooses its data.
    All rounds' adapters together are cut to `most_rank`, so that the preset's file stays small.
    """

    start: str
    layers: int
    most_rank: int
    rounds: dict[int, tuple[float, dict[str, int]]]


_ROBUST = (
    {"taught": 2400, "mnli": 4800, "written_pairs": 2600, "syntax": 1300, "meaning": 1200}
    | {"help": 300, "temporal": 120, "conjnli": 100, "topics": 240}
    | {"answers": 3500, "figures": 300, "news": 220, "ragtruth_qa": 280, "ragtruth_summaries": 60}
    | {"vitaminc": 1000, "infotabs": 130, "fm2": 100, "factcg": 60}
)
_MORE_RAGTRUTH = {"ragtruth_qa": 400, "ragtruth_summaries": 100}
_ROBUST_2 = _ROBUST | _MORE_RAGTRUTH | {"written_pairs": 5650, "answers": 3000}
_ROBUST_3 = _ROBUST | _MORE_RAGTRUTH | {"written_pairs": 3600, "answers": 3400}
_BASE = (
    {"taught": 700, "written_pairs": 900, "syntax": 400, "meaning": 350}
    | {"help": 100, "temporal": 50, "topics": 60}
    | {"answers": 800, "figures": 80, "news": 60, "ragtruth_qa": 90, "ragtruth_summaries": 20}
    | {"vitaminc": 200}
)
_BASE_2 = _BASE | {"written_pairs": 1100, "answers": 900, "vitaminc": 300, "factcg": 40}
_ROBUST_4 = (
    {"taught": 2400, "mnli": 5000, "written_pairs": 7500, "syntax": 2000, "meaning": 1800}
    | {"help": 500, "temporal": 200, "conjnli": 150, "topics": 1000}
    | {"answers": 7500, "figures": 600, "news": 500, "ragtruth_qa": 700, "ragtruth_summaries": 250}
    | {"vitaminc": 2000, "infotabs": 400, "fm2": 200, "factcg": 200}
)
_ROBUST_5 = (
    {"taught": 1200, "written_pairs": 1800, "syntax": 450, "meaning": 400, "help": 100}
    | {"topics": 200, "padded": 800, "answers": 1100, "figures": 80, "news": 80}
    | {"ragtruth_qa": 120, "ragtruth_summaries": 40, "vitaminc": 300, "factcg": 30}
)
_ROBUST_6 = (
    {"taught": 2400, "mnli": 1500, "written_pairs": 3000, "syntax": 800, "meaning": 700}
    | {"help": 200, "temporal": 80, "topics": 400, "vitaminc": 700, "infotabs": 120}
    | {"retold": 4000, "lone_sentences": 1100, "wice": 150, "factcg": 250}
    | {"answers": 2500, "padded": 350, "figures": 200}
    | {"ragtruth_qa": 250, "ragtruth_summaries": 100}
)
_ROBUST_7 = (
    {"taught": 2400, "written_pairs": 5100, "earlier_pairs": 1700, "near_topics": 1500}
    | {"syntax": 500, "meaning": 450, "help": 120, "topics": 400, "vitaminc": 300}
    | {"answers": 400, "earlier_answers": 1600, "padded": 250, "figures": 120}
    | {"retold": 1000, "lone_sentences": 220, "ragtruth_qa": 100}
)
_ROBUST_8 = (
    {"distilled": 12200, "answers": 4400, "answers_again": 2000, "padded": 500, "figures": 400}
    | {"taught": 2400, "mnli": 3000, "written_pairs": 4900, "earlier_pairs": 3000}
    | {"syntax": 1500, "meaning": 1300, "help": 400, "temporal": 150, "conjnli": 100}
    | {"topics": 1500, "near_topics": 400, "ragtruth_qa": 600, "ragtruth_summaries": 220}
)
_BASE_4 = (
    {"taught": 2400, "written_pairs": 3200, "syntax": 900, "meaning": 800}
    | {"help": 250, "temporal": 80, "conjnli": 60, "topics": 300}
    | {"answers": 2000, "earlier_answers": 1100, "figures": 220, "news": 160}
    | {"ragtruth_qa": 260, "ragtruth_summaries": 80}
    | {"vitaminc": 650, "infotabs": 140, "fm2": 60, "factcg": 80}
)
_BASE_5 = (
    {"taught": 2400, "mnli": 1200, "written_pairs": 3000, "syntax": 700, "meaning": 700}
    | {"help": 250, "temporal": 80, "conjnli": 60, "topics": 300}
    | {"answers": 2100, "padded": 250, "figures": 200, "news": 300}
    | {"ragtruth_qa": 340, "ragtruth_summaries": 160}
    | {"vitaminc": 700, "infotabs": 140, "fm2": 60, "factcg": 120}
)
_BASE_7 = (
    {"taught": 900, "written_pairs": 2200, "earlier_pairs": 700, "near_topics": 400}
    | {"syntax": 300, "meaning": 300, "help": 80, "retold": 900, "lone_sentences": 280}
    | {"answers": 300, "earlier_answers": 450, "padded": 80, "ragtruth_qa": 60, "vitaminc": 150}
)
_BASE_8 = (
    {"taught": 2400, "mnli": 1500, "written_pairs": 4200, "earlier_pairs": 800, "topics": 500}
    | {"syntax": 450, "meaning": 450, "help": 120, "vitaminc": 300, "retold": 400}
    | {"answers": 4000, "earlier_answers": 300, "padded": 120, "figures": 100}
    | {"ragtruth_qa": 240, "ragtruth_summaries": 80}
)
RECIPES = {
    "robust": Recipe(
        start="robust-2",
        layers=8,
        most_rank=112,
        rounds={
            1: (8e-4, _ROBUST),
            2: (7e-4, _ROBUST_2),
            3: (6e-4, _ROBUST_3),
            4: (6e-4, _ROBUST_4),
            5: (3e-4, _ROBUST_5),
            6: (5e-4, _ROBUST_6),
            7: (3e-4, _ROBUST_7),
            8: (5e-4, _ROBUST_8),
        },
    ),
    "robust-base": Recipe(
        start="robust-base-1",
        layers=6,
        most_rank=88,
        rounds={
            1: (6e-4, _BASE),
            2: (6e-4, _BASE_2),
            4: (5e-4, _BASE_4),
            5: (5e-4, _BASE_5),
            7: (3e-4, _BASE_7),
            8: (4e-4, _BASE_8),
        },
    ),
}


def build(recipe: Recipe, data: Path, teacher: Path, folder: Path) -> Path:
    """Run whichever rounds are still missing, and return the last one's preset."""
    preset = locate(recipe.start).folder
    for number, (rate, counts) in recipe.rounds.items():
        earlier, preset = preset, folder / f"preset_{number}"
        if preset.exists():
            continue
        pairs, run = folder / f"pairs_{number}.jsonl", folder / f"round_{number}"
        if not pairs.exists():
            write_rows(Mixture(data, teacher, number).draw(counts), str(pairs))
        start = earlier if number > 1 else _without_papers_layers(recipe.start, folder / "start")
        config = _config(pairs, start, run, rate, recipe.layers)
        train(config, [Curve(data, run, folder / f"curve_{number}.csv")])
        with staged(preset) as staging:
            _write_preset(earlier, run, recipe.most_rank, staging)
    return preset


def _config(pairs: Path, start: Path, run: Path, rate: float, layers: int) -> TrainingConfig:
    optimization = Optimization(
        epochs=1,
        batch_size=24,
        batch_pieces=1000,
        learning_rate=rate,
        backbone_learning_rate=rate,
        lora_rank=RANK,
        lora_layers=layers,
        backbone_dropout=False,
        warmup=0.04,
        length_buckets=16,
        seed=SEED,
    )
    return TrainingConfig(
        train_data=str(pairs),
        output_dir=str(run),
        model=str(start),
        checkpoint_steps=100,
        xla="off",
        architecture=Architecture(word_output=True),
        optimization=optimization,
        robustness=Robustness(replay=0),
    )


def _without_papers_layers(name: str, folder: Path) -> Path:
    """A preset as a run directory, without its gate and graphs, which do not act."""
    earlier = load_model(name)
    config = dataclasses.replace(earlier.config, architecture=Architecture(), parser=None)
    model = ComposedClassifier(dataclasses.replace(config, extends_head=False), earlier.encoder)
    for layer in ("cls_hidden", "cls_logits"):
        model.composition.layers[layer].set_weights(earlier.composition.layers[layer].get_weights())
    folder.mkdir(exist_ok=True)
    files.write_description(model, folder)
    files.write_weights(model, folder / files.LAST_FILE)
    return folder


def _write_preset(earlier: Path, run: Path, most_rank: int, folder: Path) -> None:
    """The run's heads, and its adapters side by side with those of the `earlier` preset."""
    before, _ = read_arrays(earlier / WEIGHTS_FILE)
    trained, _ = read_arrays(run / files.LAST_FILE)
    arrays = {n: a for n, a in trained.items() if n.startswith(("cls_", "word_classifier/"))}
    for adapter in (name.removesuffix("/down") for name in before if name.endswith("/down")):
        down, up = before[f"{adapter}/down"], before[f"{adapter}/up"]
        if f"{adapter}/down" in trained:
            down = np.hstack([down, trained[f"{adapter}/down"]])
            up = np.vstack([up, trained[f"{adapter}/up"]])
        if len(up) > most_rank:
            down, up = _strongest(down, up, most_rank)
        arrays |= {f"{adapter}/down": down, f"{adapter}/up": up}
    description, model = read_json(earlier / PRESET_FILE), read_json(run / MODEL_FILE)
    rank = max(len(array) for name, array in arrays.items() if name.endswith("/up"))
    model["model"]["backbone"] |= {"lora_rank": rank, "lora_layers": 0}
    description |= {name: model[name] for name in ("format_version", "tfnli", "model")}
    folder.mkdir()
    halves = {name: array.astype(np.float16) for name, array in arrays.items()}
    write_arrays(folder / WEIGHTS_FILE, halves, {"temperature": "1.0"})
    write_json(folder / PRESET_FILE, description | {"parser_sha256": None, "tasks": {}})


def _strongest(down: np.ndarray, up: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """The closest product of that rank."""
    basis, rest = np.linalg.qr(down.astype(np.float32))
    left, sizes, right = np.linalg.svd(rest @ up.astype(np.float32), full_matrices=False)
    roots = np.sqrt(sizes[:rank])
    return basis @ left[:, :rank] * roots, roots[:, None] * right[:rank]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", choices=RECIPES, required=True)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public sets")
    parser.add_argument("--output_dir", type=Path, required=True)
    options = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("tfnli").setLevel(logging.INFO)
    options.output_dir.mkdir(parents=True, exist_ok=True)
    teacher = options.output_dir.parent / "teacher.jsonl"  # which the presets share
    trained = build(RECIPES[options.preset], options.data, teacher, options.output_dir)
    preset = shutil.copytree(trained, options.output_dir / "preset", dirs_exist_ok=True)
    calibrate(preset, options.data)
    print(preset)


if __name__ == "__main__":
    main()

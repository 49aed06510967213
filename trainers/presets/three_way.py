"""Give a two-way checkpoint a third class, and part of what a three-way sibling has learned.

Both were fine-tuned from one pretrained model, so the difference of their weights can be added to
either (Wortsman et al. 2022, "Model soups"). Only its main directions are taken, which keeps it
small enough to ship as a part of the preset's adapters.
"""

import json
import shutil
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from tfnli.encoders import hub

RANK, SHARE = 32, 0.6
LABELS = ("entailment", "neutral", "contradiction")
_PROJECTIONS = {
    "query": "attention.self.query_proj",
    "key": "attention.self.key_proj",
    "value": "attention.self.value_proj",
    "output": "attention.output.dense",
    "inner": "intermediate.dense",
    "outer": "output.dense",
}
ADAPTERS_FILE = "borrowed.safetensors"


def write_start(two_way: Path, three_way: Path, folder: Path) -> None:
    """Write the checkpoint that training starts from and, beside it, what it borrowed."""
    folder.mkdir(parents=True)
    for path in hub.model_files(two_way):
        shutil.copyfile(path, folder / path.name)
    config = json.loads((two_way / "config.json").read_text("utf-8"))
    own, other = (load_file(source / "model.safetensors") for source in (two_way, three_way))
    borrowed = {}
    for index in range(config["num_hidden_layers"]):
        for part, layer in _PROJECTIONS.items():
            name = f"deberta.encoder.layer.{index}.{layer}.weight"
            kernel = own[name].astype(np.float32).T
            left, sizes, right = np.linalg.svd(other[name].T - kernel, full_matrices=False)
            scale = np.sqrt(SHARE * sizes[:RANK])
            down, up = left[:, :RANK] * scale, scale[:, None] * right[:RANK]
            borrowed |= {f"adapter_{index}_{part}/down": down, f"adapter_{index}_{part}/up": up}
            own[name] = np.ascontiguousarray((kernel + down @ up).T)

    # Neutral and contradiction each start with half of "not entailed".
    own["classifier.weight"] = own["classifier.weight"][[0, 1, 1]]
    own["classifier.bias"] = own["classifier.bias"][[0, 1, 1]] - np.log([1, 2, 2], dtype="float32")
    config["id2label"] = dict(enumerate(LABELS))
    config["label2id"] = {label: index for index, label in enumerate(LABELS)}
    (folder / "config.json").write_text(json.dumps(config), "utf-8")
    save_file(own, folder / "model.safetensors")
    save_file({k: np.ascontiguousarray(v) for k, v in borrowed.items()}, folder / ADAPTERS_FILE)


def with_borrowed(arrays: dict[str, np.ndarray], start: Path) -> dict[str, np.ndarray]:
    """A preset's weights, with adapters that are wide enough to hold the borrowed part too."""
    joined = dict(arrays)
    for name, part in load_file(start / ADAPTERS_FILE).items():
        axis = 1 if name.endswith("/down") else 0
        joined[name] = np.concatenate([arrays[name], part.astype(np.float16)], axis)
    return joined

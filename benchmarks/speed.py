"""Time tfnli against its peers: raw text in, the same weights, one after the other.

    python benchmarks/speed.py --data=MNLI_DEV --peer_python=.venv-peer/bin/python

Run it on an idle machine. It prints a JSON line for each row of docs/performance.md.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import (
    BATCH_SIZE,
    ENCODER,
    MAX_LENGTH,
    MODEL,
    in_batches,
    matmul_rate,
    median_latency,
    read,
    timed,
)

import tfnli
from tfnli.data import read_labelled
from tfnli.runtime import import_tensorflow

TFNLI = [sys.executable, "-c", "from tfnli.cli.main import main; main()"]
ROWS = ("help", "predict", "saved_model", "layers", "train", "deberta", "preset")
SMALL, LARGE = (f"cross-encoder/nli-deberta-v3-{size}" for size in ("xsmall", "base"))


def output_of(*command):
    result = subprocess.run([str(part) for part in command], capture_output=True, text=True)
    if result.returncode:
        sys.exit(result.stderr)
    return result.stdout.splitlines()


def agreement(labels, others):
    return sum(a == b for a, b in zip(labels, others, strict=True)) / len(labels)


class Benchmark:
    def __init__(self, options, folder):
        self.options, self.folder = options, folder

    def write_pairs(self, count):
        path = self.folder / f"{count}.jsonl"
        pairs = read_labelled(self.options.data, limit=count)
        rows = ({"premise": p.premise, "hypothesis": p.hypothesis, "label": p.label} for p in pairs)
        path.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
        return path

    def peer(self, task, *arguments):
        script = Path(__file__).with_name("peer.py")
        return json.loads(output_of(self.options.peer_python, script, task, *arguments)[-1])

    def help(self):
        return {"seconds": min(timed(lambda: output_of(*TFNLI, "--help"))[0] for _ in range(5))}

    def predict(self, model=MODEL, count=None):
        """Whole processes, from start to exit."""
        path = self.write_pairs(count or self.options.predict_pairs)
        command = *TFNLI, "predict", f"--model=hf://{model}", f"--data={path}"
        ours, lines = timed(lambda: output_of(*command))
        theirs, peer = timed(lambda: self.peer("predict", path, model))
        labels = [json.loads(line)["prediction"] for line in lines]
        return {
            "pairs": len(labels),
            "seconds": ours,
            "peer_seconds": theirs,
            "ratio": theirs / ours,
            "same_labels": agreement(labels, peer["labels"]),
        }

    def deberta(self):
        return self.predict(SMALL, self.options.predict_pairs // 2)

    def preset(self):
        """Warm, against the larger checkpoint that people would otherwise choose."""
        path = self.write_pairs(self.options.warm_pairs // 2)
        pairs, nli = read(path), tfnli.load("robust")
        nli.predict_many(pairs[:BATCH_SIZE])
        ours, _ = timed(lambda: nli.predict_many(pairs))
        latency, peer = median_latency(nli.predict_many, pairs), self.peer("warm", path, LARGE)
        return {
            "pairs": len(pairs),
            "seconds": ours,
            "peer_seconds": peer["seconds"],
            "ratio": peer["seconds"] / ours,
            "latency": latency,
            "peer_latency": peer["latency"],
        }

    def saved_model(self):
        """Warm, through a v1 session and without XLA, as TF Serving runs it."""
        path = self.write_pairs(self.options.warm_pairs)
        pairs = read(path)
        command = "export", f"--model=hf://{MODEL}", f"--export_dir={self.folder / 'export'}"
        (folder,) = output_of(*TFNLI, *command)
        import_tensorflow()
        import tensorflow as tf
        from tokenizers import Tokenizer

        from tfnli.serving.session import SavedModelSession

        with SavedModelSession(Path(folder)) as session:

            def run(batch):
                return [x.decode() for x in session.run(*zip(*batch, strict=True))["label"]]

            run(pairs[:BATCH_SIZE])
            seconds, labels = timed(lambda: in_batches(run, pairs))
            result = {
                "pairs": len(pairs),
                "seconds": seconds,
                "latency": median_latency(run, pairs),
            }
        for name, task in (("peer", "warm"), ("onnx", "onnx")):
            peer = self.peer(task, path)
            result[name] = {
                "seconds": peer["seconds"],
                "ratio": peer["seconds"] / seconds,
                "latency": peer["latency"],
                "latency_ratio": peer["latency"] / result["latency"],
                "same_labels": agreement(labels, peer["labels"]),
            }

        # The dense products that are needed: 12 d² a piece in five layers, 2 d² in the last.
        tokenizer = Tokenizer.from_pretrained(MODEL)
        pieces = sum(len(tokenizer.encode(*pair).ids) for pair in pairs)
        rates = matmul_rate(tf.random.normal, tf.matmul), self.peer("matmul", path)["gflops"]
        achieved = 2 * 768**2 * (62 * pieces + 10 * len(pairs)) / seconds / 1e9
        shares = {"matmul_gflops": rates, "share_of_matmul_rate": achieved / max(rates)}
        return result | {"pieces": pieces} | shares

    def layers(self):
        """What the parser and the three layers add. The models take turns, batch by batch."""
        import_tensorflow()
        from tfnli.models import load_model
        from tfnli.models.config import Architecture
        from tfnli.models.creation import extend_model

        start = load_model(f"hf://{MODEL}")
        three = {"gate": True, "correspondence_layers": 3, "syntax_layers": 3}
        choices = {
            "cls_only": Architecture(),
            "backbone": Architecture(pooling="max"),  # every piece's state, and no more
            "full_width": Architecture(**three),
            "narrow": Architecture(**three, graph_dim=256, pooling_dim=256),
        }
        answers = {name: extend_model(start, a).answer_function() for name, a in choices.items()}
        seconds = dict.fromkeys(choices, 0.0)

        def run_all(batch):
            for name, answer in answers.items():
                seconds[name] += timed(lambda a=answer: a(*zip(*batch, strict=True)))[0]
            return batch

        pairs = read(self.write_pairs(self.options.warm_pairs // 2))
        run_all(pairs[:2])
        seconds.update(dict.fromkeys(choices, 0.0))
        in_batches(run_all, pairs)
        relative = {name: value / seconds["backbone"] for name, value in seconds.items()}
        return {"pairs": len(pairs), "seconds": seconds, "relative_to_backbone": relative}

    def train(self):
        """An epoch's updates. Our first epoch also traces and compiles."""
        from tensorboard.backend.event_processing.event_file_loader import EventFileLoader

        path, run = self.write_pairs(self.options.train_pairs), self.folder / "run"
        output_of(
            *(*TFNLI, "train", f"--encoder=hf://{ENCODER}", f"--train_data={path}", "--epochs=2"),
            *(f"--batch_size={BATCH_SIZE}", f"--max_length={MAX_LENGTH}", f"--output_dir={run}"),
        )
        metrics = json.loads((run / "metrics.json").read_text())
        (events,) = (run / "tensorboard").iterdir()
        clock = {event.step: event.wall_time for event in EventFileLoader(str(events)).Load()}
        second = clock[metrics["step"]] - clock[metrics["step"] // 2]
        theirs = self.peer("train", path)["seconds"]
        return {
            "pairs": metrics["pairs"] // 2,
            "first_epoch_seconds": metrics["seconds"] - second,
            "seconds": second,
            "peer_seconds": theirs,
            "ratio": theirs / second,
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="MNLI's matched dev set")
    parser.add_argument("--peer_python", required=True, help="see `make peer`")
    parser.add_argument("--rows", default=",".join(ROWS))
    parser.add_argument("--predict_pairs", type=int, default=4000)
    parser.add_argument("--warm_pairs", type=int, default=1024)
    parser.add_argument("--train_pairs", type=int, default=3200)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(options, Path(folder))
        for row in options.rows.split(","):
            print(json.dumps({"row": row} | getattr(benchmark, row)()), flush=True)


if __name__ == "__main__":
    main()

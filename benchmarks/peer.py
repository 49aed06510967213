"""The peers' side of the benchmarks. It runs in an environment of its own, without tfnli.

Usage: python peer.py TASK PAIRS.jsonl [MODEL]. The result is the last line printed, as JSON.
"""

import json
import sys
import tempfile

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


def cross_encoder(name):
    from sentence_transformers import CrossEncoder

    model = CrossEncoder(name, device="cpu")

    def predict(pairs):
        scores = model.predict(pairs, batch_size=BATCH_SIZE, show_progress_bar=False)
        return [model.config.id2label[index] for index in scores.argmax(axis=1).tolist()]

    return predict


def predict(pairs, model=MODEL):
    return {"labels": cross_encoder(model)(pairs)}


def warm(pairs, model=MODEL):
    run = cross_encoder(model)
    run(pairs[:BATCH_SIZE])
    seconds, labels = timed(lambda: run(pairs))
    return {"seconds": seconds, "labels": labels, "latency": median_latency(run, pairs)}


def onnx(pairs, name=MODEL):
    import onnxruntime
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSequenceClassification.from_pretrained(name, attn_implementation="eager")
    names = ["input_ids", "attention_mask"]

    def encode(batch):
        encoded = tokenizer(*map(list, zip(*batch, strict=True)), padding=True, truncation=True)
        return {key: torch.tensor(encoded[key]) for key in names}

    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        example = tuple(encode(pairs[:2]).values())
        axes = {key: {0: "batch", 1: "pieces"} for key in names}
        torch.onnx.export(
            model.eval(), example, file.name, input_names=names, dynamic_axes=axes, dynamo=False
        )
        session = onnxruntime.InferenceSession(file.name)

    def run(batch):
        (logits,) = session.run(None, {key: t.numpy() for key, t in encode(batch).items()})
        return [model.config.id2label[index] for index in logits.argmax(axis=1).tolist()]

    run(pairs[:BATCH_SIZE])
    seconds, labels = timed(lambda: in_batches(run, pairs))
    return {"seconds": seconds, "labels": labels, "latency": median_latency(run, pairs)}


def both(pairs, model=MODEL):
    """In one process, since PyTorch takes long to import."""
    return {"sentence_transformers": warm(pairs, model), "onnx_runtime": onnx(pairs, model)}


def probabilities(pairs, *names):
    """For each checkpoint and each pair, the probabilities that transformers gives, by label."""
    import torch
    from transformers import pipeline

    def of(name):
        classify = pipeline("text-classification", name, dtype=torch.float32, device="cpu")
        rows = classify([{"text": p, "text_pair": h} for p, h in pairs], top_k=None)
        return [{entry["label"]: entry["score"] for entry in row} for row in rows]

    return [of(name) for name in names]


def train(pairs):
    """One epoch in sorted batches. The labels are arbitrary: they do not affect the time."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(ENCODER)
    model = AutoModelForSequenceClassification.from_pretrained(ENCODER, num_labels=3).train()
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4)
    texts = map(list, zip(*pairs, strict=True))
    encoded = tokenizer(*texts, truncation=True, max_length=MAX_LENGTH)
    order = sorted(range(len(pairs)), key=lambda index: len(encoded["input_ids"][index]))
    batches = [order[start : start + BATCH_SIZE] for start in range(0, len(order), BATCH_SIZE)]

    def epoch():
        for number in torch.randperm(len(batches)).tolist():
            rows = [{name: encoded[name][i] for name in encoded} for i in batches[number]]
            labels = torch.tensor(batches[number]) % 3
            model(**tokenizer.pad(rows, return_tensors="pt"), labels=labels).loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()

    return {"seconds": timed(epoch)[0]}


def matmul(_):
    import torch

    return {"gflops": matmul_rate(torch.randn, torch.matmul)}


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (predict, both, probabilities, train, matmul)}
    print(json.dumps(tasks[sys.argv[1]](read(sys.argv[2]), *sys.argv[3:])))

"""Do the papers' layers help the word output? Heads are trained on one model's cached states.

    python benchmarks/word_heads.py --model=robust-2 --output=heads.jsonl

Each head learns from the same readings of our training answers, and is scored on the dev answers.
A head and a seed that --output already holds are not trained again.
"""

import argparse
import json
import random
import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from sklearn.metrics import average_precision_score, roc_auc_score
from tabulate import tabulate

from tfnli import layers
from tfnli.models import NLIClassifier, losses, networks
from tfnli.tasks.verify import labelled_claims, marks, training_pairs
from tfnli.text.parses import RELATIONS
from tfnli.text.preprocessor import PADDING, pad

sys.path.insert(0, str(Path(__file__).parents[1] / "trainers/presets"))
import written

HEADS = ("linear", "hidden layer", "gate and correspondence", "all three", "shuffled parses")
WORD_FEATURES = ("sentence_ids", "word_ids", "overlaps", "heads", "lemma_ids", "relation_ids")
GRAPH_DIM, HIDDEN_DIM, BATCH, EPOCHS, RATE = 64, 256, 4, 3, 2e-3


def cached(model, pairs):
    """For each reading, its words' features, states, embeddings and targets."""
    text_path = model.preprocessor.text_path(builtin=True)
    preprocess = tf.function(text_path.__call__, [tf.TensorSpec([None], tf.string)] * 2)
    encoder = model.composition.encoder()
    table = model.encoder.backbone.model.token_embedding.embeddings.numpy()
    encode = tf.function(lambda features: networks.call(encoder, features), reduce_retracing=True)
    examples = []
    for pair in pairs:
        features = pad(preprocess([pair.premise], [pair.hypothesis])[0])
        own = {name: values.numpy()[0] for name, values in features.items()}
        example = {name: own[name] for name in WORD_FEATURES}
        example["states"] = encode(features).numpy()[0, own["word_pieces"]]
        example["embeddings"] = table[own["token_ids"][own["word_pieces"]]]
        example["targets"] = losses.word_targets(losses.marks_table([pair]), features).numpy()[0]
        examples.append(example)
    return examples


def with_shuffled_parse(example, generator):
    """The same trees and relations, with each text's words dealt to their places at random."""
    sides = example["sentence_ids"]
    order = np.concatenate([generator.permutation(np.flatnonzero(sides == n)) for n in (1, 2)])
    heads, relations = np.empty_like(example["heads"]), np.empty_like(example["relation_ids"])
    heads[order] = np.where(example["heads"] < 0, -1, order[example["heads"]])
    relations[order] = example["relation_ids"]
    return example | {"heads": heads, "relation_ids": relations}


def batches(examples):
    ordered = sorted(examples, key=lambda example: len(example["heads"]))
    return [padded(ordered[n : n + BATCH]) for n in range(0, len(ordered), BATCH)]


def padded(examples):
    return {
        name: keras.utils.pad_sequences(
            [example[name] for example in examples],
            dtype=values.dtype,
            padding="post",
            value=PADDING.get(name, 0),
        )
        for name, values in examples[0].items()
    }


def head(name, batch):
    """As `Composition` lays it out: the graphs' states stand beside the word's own."""
    x = {
        key: keras.Input((None, *v.shape[2:]), dtype=v.dtype, name=key) for key, v in batch.items()
    }
    states = x["states"]
    if name not in HEADS[:2]:
        gate = layers.SuperficialGate(discard_words=False)
        _, alpha = gate(x["embeddings"], x["overlaps"], x["word_ids"])
        graph = keras.layers.Dense(GRAPH_DIM)(states)
        graph = layers.CorrespondenceGCN(1)(graph, alpha, x["word_ids"])
        if name in HEADS[3:]:
            syntax = layers.SyntaxGCN(
                2, edge_form="softmax", num_relations=len(RELATIONS), arc_agreement=True
            )
            graph = syntax(graph, x["heads"], x["sentence_ids"], x["lemma_ids"], x["relation_ids"])
        states = keras.ops.concatenate([states, graph], axis=-1)
    classifier = layers.WordClassifier(0 if name == "linear" else HIDDEN_DIM)
    return networks.part_of(keras.Model(list(x.values()), out := classifier(states)), out)


def trial(name, seed, train, dev):
    keras.utils.set_random_seed(seed)
    if name == "shuffled parses":
        generator = np.random.default_rng(seed)
        train, dev = ([with_shuffled_parse(x, generator) for x in part] for part in (train, dev))
    train, dev = batches(train), batches(dev)
    network = head(name, train[0])
    schedule = keras.optimizers.schedules.PolynomialDecay(RATE, EPOCHS * len(train), 0)
    optimizer = keras.optimizers.Adam(schedule, global_clipnorm=1.0)
    spec = {k: tf.TensorSpec([None, None, *v.shape[2:]], v.dtype) for k, v in train[0].items()}

    @tf.function(input_signature=[spec])
    def step(batch):
        with tf.GradientTape() as tape:
            logits = networks.call(network, batch, training=True)
            loss = tf.reduce_mean(losses.word_losses(logits, batch["targets"]))
        optimizer.apply(tape.gradient(loss, network.trainable_weights), network.trainable_weights)

    for _ in range(EPOCHS):
        for batch in random.sample(train, len(train)):
            step(batch)
    return scores(tf.function(lambda batch: networks.call(network, batch), [spec]), dev)


def scores(predict, dev):
    words, sentences = [], []
    for batch in dev:
        doubts = np.exp(predict(batch))[..., 1:3].sum(axis=-1)
        for doubt, (allowed, numbers, needed, _) in zip(
            doubts, batch["targets"].transpose(0, 2, 1), strict=True
        ):
            words += zip(allowed[numbers > 0] & marks.FINE == 0, doubt[numbers > 0], strict=True)
            for number in set(numbers) - {0}:
                sentences.append((needed[numbers == number].any(), doubt[numbers == number].max()))
    return {
        "sentence AUC": 100 * roc_auc_score(*zip(*sentences, strict=True)),
        "word average precision": 100 * average_precision_score(*zip(*words, strict=True)),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model", required=True)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--readings", type=int, default=500)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    options.output.touch()
    rows = [json.loads(line) for line in options.output.read_text().splitlines()]
    done = {(row["head"], row["seed"]) for row in rows if row["model"] == options.model}
    if missing := [(h, s) for s in range(options.seeds) for h in HEADS if (h, s) not in done]:
        model = NLIClassifier.from_preset(options.model)
        train, dev = (
            list(training_pairs(labelled_claims(written.answers(files)), together=5))
            for files in ("1_*", "dev.jsonl")
        )
        train = cached(model, random.Random(0).sample(train, options.readings))
        dev = cached(model, dev)
    for name, seed in missing:
        rows.append({"model": options.model, "head": name, "seed": seed})
        rows[-1] |= {key: round(x, 2) for key, x in trial(name, seed, train, dev).items()}
        with options.output.open("a") as file:
            print(json.dumps(rows[-1]), file=file)
    figures, table = list(rows[0])[3:], []
    for name in HEADS:
        own = [row for row in rows if (row["model"], row["head"]) == (options.model, name)]
        values = [[row[figure] for row in own] for figure in figures]
        table.append([name, *(f"{np.mean(x):.1f} ± {np.std(x, ddof=1):.1f}" for x in values)])
    print(tabulate(table, ["head", *figures], "github"))


if __name__ == "__main__":
    main()

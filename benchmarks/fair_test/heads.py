"""The heads. Each returns what it adds to the checkpoint's log-odds, which is 0 at first."""

import keras
from keras import ops
from keras.initializers import RandomNormal
from keras.layers import Dense, Embedding

from benchmarks.fair_test.arc_penalty import ArcPenalty, compare_arcs
from benchmarks.fair_test.states import STATE_DIM
from tfnli import layers
from tfnli.layers.masks import Tensor
from tfnli.models.pair_preprocessor import Inputs
from tfnli.text.parses import RELATIONS

# A graph has more weights for its width. These give the heads about 8,000 each.
_WIDTH, _SYNTAX_WIDTH, _STRUCTURE_WIDTH = 32, 18, 22
_TEMPERATURE = 3  # the checkpoints are far too sure of their mistakes for a head to undo them


def build_head(name: str) -> keras.Model:
    """From cached features to the log-odds of entailment."""
    x = Inputs({"states": (STATE_DIM, "float32")})
    x["log_odds"] = keras.Input((), name="log_odds")
    log_odds = x["log_odds"] / _TEMPERATURE + globals()[name](x)
    return keras.Model(dict(x), log_odds)


def nothing(x: Inputs) -> Tensor:
    """The checkpoint's own answers."""
    return 0.0


def threshold(x: Inputs) -> Tensor:
    """One number for all pairs: what a head gains without reading them."""
    fives = 5 * ops.ones_like(x["log_odds"])[:, None]  # from ones, it would learn too slowly
    return Dense(1, use_bias=False, kernel_initializer="zeros")(fives)[:, 0]


def overlap(x: Inputs) -> Tensor:
    """Two dense layers over each word's state and its overlap flag."""
    return _with_flags(ops.cast(x["overlaps"], "float32")[..., None], x)


def agreement(x: Inputs) -> Tensor:
    """The control, with `arc_agreement`'s six flags in place of its one."""
    flags = keras.layers.Lambda(lambda arcs: compare_arcs(*arcs)[0], output_shape=(None, 6))
    return _with_flags(flags(_arcs(x)), x)


def gate(x: Inputs) -> Tensor:
    """The superficial-words paper's layers, above the states."""
    return _corresponded(*_gated(Dense(_WIDTH)(x["states"]), x), x)


def priced_gate(x: Inputs) -> Tensor:
    """The same, where each word costs something to keep."""
    # With a fixed size before the gate and noise after it, no weight can undo a small α.
    normalise = keras.layers.LayerNormalization(center=False, scale=False)
    states, alpha = _gated(normalise(Dense(_WIDTH)(x["states"])), x)
    states = keras.layers.GaussianNoise(0.3)(_Price()(states, alpha, x["sentence_ids"]))
    return _corresponded(states, alpha, x)


def syntax(x: Inputs) -> Tensor:
    """The syntax paper's CAGCN."""
    states = Dense(_SYNTAX_WIDTH)(x["states"])
    return _classify(layers.SyntaxGCN(2)(states, x["heads"], x["sentence_ids"]), x)


def structure(x: Inputs) -> Tensor:
    """A graph that knows each word's relation, sentence and counterparts, but not its meaning."""

    def embed(name: str, count: int) -> Tensor:
        return Embedding(count + 1, _STRUCTURE_WIDTH, RandomNormal(stddev=0.3))(x[name])

    states = embed("relation_ids", len(RELATIONS)) + embed("sentence_ids", 2)
    graph = layers.SyntaxGCN(1, "same_word", num_relations=len(RELATIONS), arc_agreement=True)
    return _classify(graph(states, *_arcs(x)), x)


def penalty(x: Inputs) -> Tensor:
    """The control, and a few weights that compare the two parses."""
    return overlap(x) + ArcPenalty()(*_arcs(x))


def labelled_penalty(x: Inputs) -> Tensor:
    """The same, with a weight for each relation."""
    return overlap(x) + ArcPenalty(len(RELATIONS))(*_arcs(x))


class _Price(keras.layers.Layer):
    """Adds a tenth of the words' mean α to the loss."""

    def call(self, states: Tensor, alpha: Tensor, sentence_ids: Tensor) -> Tensor:
        real = ops.cast(sentence_ids > 0, alpha.dtype)
        self.add_loss(0.1 * ops.sum(alpha * real) / ops.sum(real))
        return states


def _gated(states: Tensor, x: Inputs) -> tuple[Tensor, Tensor]:
    layer = layers.SuperficialGate(initial_bias=2, initial_overlap_weight=-4)
    return layer(states, x["overlaps"], x["word_ids"])


def _corresponded(states: Tensor, alpha: Tensor, x: Inputs) -> Tensor:
    return _classify(layers.CorrespondenceGCN(1)(states, alpha, x["word_ids"]), x)


def _with_flags(flags: Tensor, x: Inputs) -> Tensor:
    # A flag starts out as strong as all of the state's features together.
    marks = Dense(_WIDTH, use_bias=False, kernel_initializer=RandomNormal(stddev=1.0))(flags)
    return _classify(Dense(_WIDTH, "relu")(ops.relu(Dense(_WIDTH)(x["states"]) + marks)), x)


def _arcs(x: Inputs) -> list[Tensor]:
    return [x[name] for name in ("heads", "sentence_ids", "lemma_ids", "relation_ids")]


def _classify(states: Tensor, x: Inputs) -> Tensor:
    vectors = layers.SentenceMaxPooling()(states, x["sentence_ids"])
    return layers.PairClassifier(1, hidden_dim=24, start_at_zero=True)(*vectors)[:, 0]

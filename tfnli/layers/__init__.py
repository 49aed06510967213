"""Keras layers for sentence pairs. Both sentences lie on one axis of words."""

from tfnli.layers.co_attention_pooling import CoAttentionPooling
from tfnli.layers.correspondence_gcn import CorrespondenceGCN
from tfnli.layers.pair_classifier import PairClassifier
from tfnli.layers.sentence_max_pooling import SentenceMaxPooling
from tfnli.layers.superficial_gate import SuperficialGate
from tfnli.layers.syntax_gcn import SyntaxGCN
from tfnli.layers.word_states import WordStates

__all__ = [
    "CoAttentionPooling",
    "CorrespondenceGCN",
    "PairClassifier",
    "SentenceMaxPooling",
    "SuperficialGate",
    "SyntaxGCN",
    "WordStates",
]

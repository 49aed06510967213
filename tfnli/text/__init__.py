"""From strings to tensors, in TensorFlow ops: words, pieces, their alignment and parses."""

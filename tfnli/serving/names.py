"""The names that exports, servers and clients agree on."""

MODEL_NAME = "nli"
SIGNATURE_NAME = "serving_default"
INPUT_NAMES = ("premise", "hypothesis")
OUTPUT_NAMES = ("label", "probabilities", "classes", "truncated")

"""The flags that name a model."""

from absl import flags as absl_flags

from tfnli import DEFAULT_MODEL


def define_model_flags(flags: absl_flags.FlagValues) -> None:
    """Declare --model and --model_labels."""
    absl_flags.DEFINE_string(
        "model",
        DEFAULT_MODEL,
        "a preset, a run directory, an export directory, a .keras file, hf://ORG/NAME, or a folder "
        "with a Hugging Face NLI checkpoint",
        flags,
    )
    absl_flags.DEFINE_list("model_labels", [], "the order of a checkpoint's unnamed outputs", flags)

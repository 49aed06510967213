"""Import ELMo from its options and weights files."""

from pathlib import Path

import h5py

from tfnli.encoders.config import MAX_WORDS, BackboneConfig
from tfnli.encoders.elmo import Elmo
from tfnli.errors import UserError, named
from tfnli.storage import read_json
from tfnli.text.vocabulary import Vocabulary, word_vocabulary


def import_elmo(folder: Path) -> tuple[Elmo, Vocabulary]:
    """Load the one `*options.json` and the one `*weights.hdf5` in `folder`."""
    options_file, weights_file = (_only(folder, end) for end in ("options.json", "weights.hdf5"))
    options = read_json(options_file)
    try:
        num_layers = 1 + options["lstm"]["n_layers"]
        settings = {
            "options": options,
            "mixed_layers": num_layers,
            "hidden_dim": 2 * num_layers * options["lstm"]["projection_dim"],
            "max_sequence_length": MAX_WORDS,
        }
        width = options["char_cnn"]["max_characters_per_token"]
        if options["char_cnn"]["activation"] not in ("relu", "tanh"):
            raise ValueError("its activation is neither relu nor tanh")
        elmo = Elmo(BackboneConfig("elmo", settings))
    except (KeyError, TypeError, ValueError) as error:
        raise UserError(
            f"{options_file} lacks one of ELMo's options, or has a wrong one ({error}). "
            "Use the options file that was published with the weights."
        ) from None
    try:
        with h5py.File(weights_file) as file:
            for key, weight in (item for part in elmo.parts for item in part.stored.items()):
                if key not in file or file[key].shape != tuple(weight.shape):
                    raise UserError(
                        f"{weights_file} has no {key} of shape {tuple(weight.shape)}, as "
                        f"{options_file.name} implies. Use the two files of one model."
                    )
                weight.assign(file[key][...])
    except OSError as error:
        raise UserError(f"{weights_file} is damaged ({error}). Download it again.") from None
    return elmo, word_vocabulary({}, separators_between=2, characters_per_word=width)


def _only(folder: Path, ending: str) -> Path:
    found = sorted(folder.glob(f"*{ending}"))
    if len(found) != 1:
        raise UserError(
            f"{named('encoder', f'elmo:{folder}')} needs a folder with one file named *{ending}, "
            f"and found {len(found)}. Put one ELMo model's options and weights there."
        )
    return found[0]

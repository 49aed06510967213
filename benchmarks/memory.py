"""Peak memory of training on 40,000 and on 400,000 pairs, made by recombining those of --data.

python benchmarks/memory.py --data=MNLI_TRAIN
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tfnli.data import read_labelled

SCRIPT = Path(__file__).parents[1] / "trainers/train.py"


def peak_megabytes(pairs, count, folder):
    data = folder / f"{count}.jsonl"
    with data.open("w") as file:
        for index in range(count):
            round_, place = divmod(index, len(pairs))
            pair, other = pairs[place], pairs[(place + round_) % len(pairs)]
            row = {"premise": pair.premise, "hypothesis": other.hypothesis, "label": pair.label}
            file.write(json.dumps(row) + "\n")
    # The smallest model, so that its own memory hides as little growth as possible.
    flags = "--encoder=tiny", f"--train_data={data}", f"--output_dir={folder / str(count)}"
    process = subprocess.Popen(
        [sys.executable, SCRIPT, *flags, "--max_steps=300"], stdout=sys.stderr
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("training failed")
    return usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    pairs = read_labelled(parser.parse_args().data, limit=40_000)
    with tempfile.TemporaryDirectory() as folder:
        peaks = {count: peak_megabytes(pairs, count, Path(folder)) for count in (40_000, 400_000)}
    print(json.dumps({"peak_mib": peaks, "ratio": peaks[400_000] / peaks[40_000]}))


if __name__ == "__main__":
    main()

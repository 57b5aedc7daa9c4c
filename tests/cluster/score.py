"""Stands for the user's program in the manual's score.sbatch. It notes the keys that its rank is given."""

import json
import os
import sys

import decant

with open(f"seen/{os.environ['SLURM_PROCID']}", "w") as file:
    for batch in decant.read(sys.stdin):
        file.writelines(f"{key}\n" for key in json.loads(batch.meta["key"]))

"""Stands for the user's model in the manual's train.py. It notes what each rank is given, and can crash."""

import itertools
import os
import signal
import zlib

import torch
import torch.distributed as dist

EPOCHS, SAVE_EVERY = 2, 2
_steps = itertools.count(1)


def make_model():
    return torch.nn.Linear(3, 1)


def loss(model, batch):
    step = next(_steps)
    if (os.environ.get("CRASH_AT"), dist.get_rank()) == (str(step), 1):
        os.kill(os.getpid(), signal.SIGKILL)
    with open(f"seen/{step}-{dist.get_rank()}", "w") as file:
        for key, picture, valid in zip(batch["__key__"], batch["jpg"], batch["valid"]):
            if valid:
                print(key, zlib.crc32(picture.numpy()), file=file)
    return model(batch["jpg"].mean((2, 3))).square().mean()

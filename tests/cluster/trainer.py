"""Stands for the user's model in the manual's train.py. It notes what each rank is given, and can crash."""

import os
import signal
import zlib

import torch
import torch.distributed as dist

STEPS, SAVE_EVERY = 6, 3
_state = {"step": 0, "total": 0}


def state_dict():
    return _state


def load_state_dict(state):
    _state.update(state)


def learn(batch):
    _state["step"] += 1
    if (os.environ.get("CRASH_AT"), dist.get_rank()) == (str(_state["step"]), 3):
        os.kill(os.getpid(), signal.SIGKILL)
    sums = [zlib.crc32(picture.numpy()) for picture in batch["jpg"]]
    total = torch.tensor(sum(sums))
    dist.all_reduce(total)
    _state["total"] += int(total)
    with open(f"seen/{_state['step']}-{dist.get_rank()}", "w") as file:
        file.writelines(f"{key} {crc} {_state['total']}\n" for key, crc in zip(batch["__key__"], sums))

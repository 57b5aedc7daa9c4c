"""What each operation of --augment costs on a 224x224 picture, in decant and in Pillow."""

import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from peers import Image, ImageFilter, ImageOps, optional

ImageEnhance = optional("PIL.ImageEnhance")
SIDE, ROUNDS = 224, 300  # as in tests/tools/time-ops.c


def warp(*matrix: float) -> Callable[[Any], Any]:
    return lambda p: p.transform(p.size, Image.AFFINE, matrix, Image.BICUBIC)


def turn_hue(picture: Any) -> Any:
    """As torchvision does it to a Pillow picture."""
    hue, *rest = picture.convert("HSV").split()
    return Image.merge("HSV", (hue.point(lambda level: (level + 25) % 256), *rest)).convert("RGB")


def in_pillow() -> dict[str, Callable[[Any], Any]]:
    return {
        "brightness=1.3": lambda p: ImageEnhance.Brightness(p).enhance(1.3),
        "contrast=1.3": lambda p: ImageEnhance.Contrast(p).enhance(1.3),
        "saturation=1.3": lambda p: ImageEnhance.Color(p).enhance(1.3),
        "sharpness=1.3": lambda p: ImageEnhance.Sharpness(p).enhance(1.3),
        "hue=0.1": turn_hue,
        "gray": lambda p: p.convert("L").convert("RGB"),
        "invert": ImageOps.invert,
        "autocontrast": ImageOps.autocontrast,
        "equalize": ImageOps.equalize,
        "posterize=4": lambda p: ImageOps.posterize(p, 4),
        "solarize=128": lambda p: ImageOps.solarize(p, 128),
        "solarize-add=99": lambda p: p.point([level + 99 * (level < 128) for level in range(256)] * 3),
        "blur=1": lambda p: p.filter(ImageFilter.GaussianBlur(1)),
        "blur=2": lambda p: p.filter(ImageFilter.GaussianBlur(2)),
        "rotate=27": lambda p: p.rotate(27, Image.BICUBIC),
        "shear-x=0.27": warp(1, 0.27, 0, 0, 1, 0),
        "shear-y=0.27": warp(1, 0, 0, 0.27, 1, 0),
        "translate-x=20.5": warp(1, 0, 20.5, 0, 1, 0),
        "translate-y=20.5": warp(1, 0, 0, 0, 1, 20.5),
        "vflip": ImageOps.flip,
    }


def ours(timer: Path, ops: str, picture: Any) -> float:
    planes = b"".join(plane.tobytes() for plane in picture.split())
    return float(subprocess.run([timer, ops], input=planes, stdout=subprocess.PIPE, check=True).stdout)


def theirs(operation: Callable[[Any], Any], picture: Any) -> float:
    def once() -> float:
        start = time.process_time()
        operation(picture)
        return time.process_time() - start

    return min(once() for _ in range(ROUNDS))


def show(timer: Path) -> None:
    picture = Image.open(min(Path("few").iterdir())).convert("RGB").resize((SIDE, SIDE), Image.BICUBIC)
    for ops, operation in in_pillow().items():
        own, other = ours(timer, ops, picture), theirs(operation, picture)
        print(f"{ops:18} {own * 1e6:7.0f} {other * 1e6:7.0f} {other / own:7.1f}", flush=True)

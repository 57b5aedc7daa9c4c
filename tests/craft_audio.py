"""Audio files that ffmpeg reads and does not write. Usage: craft_audio.py KIND [ARGUMENT...] <INPUT >FILE"""

import random
import struct
import subprocess
import sys
import zlib
from collections.abc import Callable

APE_FRAME = 14000  # bytes


def sphere(samples: bytes, coding: str = "pcm") -> bytes:
    """From 16-bit mono at 8 kHz."""
    fields = f"sample_count -i {len(samples) // 2}\nsample_rate -i 8000\nchannel_count -i 1\nsample_n_bytes -i 2\n"
    header = f"NIST_1A\n   1024\n{fields}sample_byte_format -s2 01\nsample_coding -s{len(coding)} {coding}\nend_head\n"
    return header.encode().ljust(1024) + (shorten(samples) if "shorten" in coding else samples)


def shorten(samples: bytes) -> bytes:
    """Blocks of 100 samples, each sample as its difference from the last."""
    bits: list[str] = []

    def put(number: int, width: int) -> None:
        bits.append("0" * (number >> width) + f"{number % 2**width + 2**width:b}")

    for number in 5, 1, 100, 0, 0, 0:  # the type, the channels, the block, and three things unused
        put(8, 2)
        put(number, 8)
    before = 0
    for index, (sample,) in enumerate(struct.iter_unpack("<h", samples)):
        if index % 100 == 0:
            put(1, 2)
            put(12, 3)
        put(max(2 * (sample - before), 2 * (before - sample) - 1), 13)
        before = sample
    put(4, 2)
    text = "".join(bits)
    text += "0" * (-len(text) % 32)
    return b"ajkg\2" + int(text, 2).to_bytes(len(text) // 8, "big")


def ape_frame() -> bytes:
    """The range code of 8000 random residuals, each a small multiple of the running scale and a remainder."""
    low, width, size, total = 0, 128, 1, 16384

    def put(start: int, share: int, whole: int) -> None:
        nonlocal low, width, size
        while width <= 2**23:
            low, width, size = low << 8, width << 8, size + 1
        low, width = low + width // whole * start, width // whole * share

    for _ in range(8000):
        scale = max(total >> 5, 1)
        multiple, remainder = random.choice((1, 2)), random.randrange(scale)
        put(*{1: (19578, 16582), 2: (36160, 12257)}[multiple], 2**16)
        put(remainder, 1, scale)
        total += (multiple * scale + remainder + 1) // 2 - (total + 16 >> 5)
    code = (bytes(1) + (low << 1).to_bytes(size, "big")).ljust(APE_FRAME - 4, b"\0")
    return b"".join(code[at : at + 4][::-1] for at in range(0, len(code), 4))


def ape(_: bytes, seconds: str) -> bytes:
    """Monkey's Audio of noise, whose checksums are of what ffmpeg makes of it."""
    count, size = int(seconds), APE_FRAME
    codes = ([ape_frame() for _ in range(min(count, 5))] * count)[:count]
    header = struct.pack("<4sI7I16x", b"MAC ", 3990, 52, 24, 4 * count, 0, count * size, 0, 0)
    header += struct.pack("<2H3I2HI", 1000, 0, 8000, 8000, count, 16, 1, 8000)
    header += b"".join(struct.pack("<I", 76 + 4 * count + n * size) for n in range(count))
    with open("unsummed", "wb") as file:
        file.write(header + b"".join(bytes(4) + code for code in codes))
    samples = subprocess.check_output(["ffmpeg", "-v", "fatal", "-nostdin", "-i", "unsummed", "-f", "s16le", "-"])
    sums = [zlib.crc32(samples[16000 * n :][:16000]) >> 1 for n in range(count)]
    return header + b"".join(struct.pack("<I", crc) + code for crc, code in zip(sums, codes))


def amr(_: bytes, band: str, frames: str) -> bytes:
    """A frame for each letter: s for speech of random bits, c for comfort noise, n for none."""
    magic, speech, noise = (b"#!AMR-WB\n", 17, 9) if band == "wide" else (b"#!AMR\n", 12, 8)
    kinds = {"s": (0, speech), "c": (noise, 5), "n": (15, 0)}
    return magic + b"".join(bytes([kinds[k][0] << 3 | 4]) + random.randbytes(kinds[k][1]) for k in frames)


def claim(wav: bytes, length: str) -> bytes:
    """The WAV, stating that many bytes of samples."""
    at = wav.index(b"data") + 4
    whole = min(int(length, 0) + at - 4, 2**32 - 1)
    return wav[:4] + struct.pack("<I", whole) + wav[8:at] + struct.pack("<I", int(length, 0)) + wav[at + 4 :]


def noise(_: bytes, size: str) -> bytes:
    return random.randbytes(int(size))


KINDS: dict[str, Callable[..., bytes]] = {kind.__name__: kind for kind in (sphere, ape, amr, claim, noise)}
random.seed(1)
sys.stdout.buffer.write(KINDS[sys.argv[1]](sys.stdin.buffer.read(), *sys.argv[2:]))

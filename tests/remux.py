"""Containers that ffmpeg cannot write. Each command reads a file and writes another to standard output.

edits FILE START:LENGTH[:SPEED]...   an MP4 whose tracks have these edits, in milliseconds; "-" starts an empty one
aperture FILE WIDTH HEIGHT X Y       an MP4 whose video shows only this box
webm FILE PERIOD [L T R B [W H]]     an IVF's VP8 as a browser writes it, about so many milliseconds apart, with a crop
                                     and a size for display
"""

import struct
import sys
from collections.abc import Callable
from pathlib import Path


def box(name: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body) + 8) + name + body


def change(boxes: bytes, path: list[bytes], function: Callable[[bytes], bytes]) -> bytes:
    """Replaces the body of each box at the end of the path. The samples must come first, so that they do not move."""
    result = b""
    while boxes:
        size, name = struct.unpack_from(">I4s", boxes)
        body, boxes = boxes[8:size], boxes[size:]
        if name == path[0]:
            body = change(body, path[1:], function) if path[1:] else function(body)
        result += box(name, body)
    return result


def edits(data: bytes, *stretches: str) -> bytes:
    def edit(track: bytes) -> bytes:
        (timescale,) = struct.unpack_from(">I", track, track.index(b"mdhd") + 16)
        (delay,) = struct.unpack_from(">i", track, track.index(b"elst") + 16)
        table = struct.pack(">II", 0, len(stretches))
        for stretch in stretches:
            start, length, speed = (stretch + ":1").split(":")[:3]
            ticks = -1 if start == "-" else delay + int(start) * timescale // 1000
            table += struct.pack(">Iii", int(length), ticks, round(float(speed) * 65536))
        return change(track, [b"edts", b"elst"], lambda _: table)

    return change(data, [b"moov", b"trak"], edit)


def aperture(data: bytes, *numbers: str) -> bytes:
    width, height, x, y = map(int, numbers)

    def describe(table: bytes) -> bytes:
        stored = struct.unpack_from(">HH", table, 40)
        clap = struct.pack(">8i", width, 1, height, 1, 2 * x + width - stored[0], 2, 2 * y + height - stored[1], 2)
        return table[:8] + box(table[12:16], table[16:] + box(b"clap", clap))

    return change(data, [b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd"], describe)


def element(name: int, value: bytes | int) -> bytes:
    body = struct.pack(">I", value) if isinstance(value, int) else value
    return struct.pack(">I", name).lstrip(b"\0") + struct.pack(">I", 1 << 28 | len(body)) + body


def webm(data: bytes, period: str, *numbers: str) -> bytes:
    unknown = b"\x01" + b"\xff" * 7
    width, height = struct.unpack_from("<HH", data, 12)
    names = (0xB0, 0xBA, 0x54CC, 0x54BB, 0x54DD, 0x54AA, 0x54B0, 0x54BA)
    sides = zip(names, (width, height, *map(int, numbers)), strict=False)
    video = element(0xE0, b"".join(element(*side) for side in sides))
    track = element(0xD7, 1) + element(0x83, 1) + element(0x86, b"V_VP8") + element(0x23E383, 1000000) + video
    result = element(0x1A45DFA3, element(0x4282, b"webm")) + b"\x18\x53\x80\x67" + unknown
    result += element(0x1549A966, element(0x2AD7B1, 1000000)) + element(0x1654AE6B, element(0xAE, track))
    result += b"\x1f\x43\xb6\x75" + unknown + element(0xE7, 0)
    at = 32
    for number in range(struct.unpack_from("<I", data, 24)[0]):
        end = at + 12 + struct.unpack_from("<I", data, at)[0]
        header = struct.pack(">BhB", 0x81, number * int(period) + number % 2 * 3, 0 if data[at + 12] & 1 else 0x80)
        result += element(0xA3, header + data[at + 12 : end])
        at = end
    return result


if __name__ == "__main__":
    commands: dict[str, Callable[..., bytes]] = {"edits": edits, "aperture": aperture, "webm": webm}
    sys.stdout.buffer.write(commands[sys.argv[1]](Path(sys.argv[2]).read_bytes(), *sys.argv[3:]))

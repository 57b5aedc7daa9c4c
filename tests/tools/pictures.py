"""Writes small pictures of kinds that ffmpeg cannot, into the current folder.

Beside most, NAME.want holds the bytes that it should decode to. The bats files say with which options.
"""

import struct
import zlib
from pathlib import Path

import numpy as np

RNG = np.random.default_rng(1)
HEIGHT, WIDTH = 11, 19


def save(name, data, want=None):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(data)
    if want is not None:
        Path(f"{name}.want").write_bytes(np.ascontiguousarray(want).tobytes())


def noise(channels, low, high):
    return RNG.integers(low, high, (HEIGHT, WIDTH, channels))


def scaled(values, bits):
    return np.rint(values * 65535 / (2**bits - 1)).astype("<u2")


# TIFF


def packed(rows, bits, order):
    """Samples of whole bytes are in the file's order; others are packed, each row starting a byte."""
    rows = rows.reshape(len(rows), -1)
    if rows.dtype.kind == "f":
        return rows.astype(f"{order}f{bits // 8}").tobytes()
    if bits % 8:
        return np.packbits((rows[..., None] >> np.arange(bits)[::-1] & 1).reshape(len(rows), -1), 1).tobytes()
    parts = rows.astype("<i8")[..., None].view("u1")[..., : bits // 8]
    return parts[..., :: 1 if order == "<" else -1].tobytes()


def tiff(pixels, bits, photometric, form=1, extra=(), order="<", planar=False, tile=0, profile=b""):
    height, width, samples = pixels.shape
    planes = np.split(pixels, samples, 2) if planar else [pixels]
    if tile:
        planes = [np.pad(plane, ((0, -height % tile), (0, -width % tile), (0, 0))) for plane in planes]
    places = [(y, x) for y in range(0, height, tile or 4) for x in range(0, width, tile or width)]
    parts = [plane[y : y + (tile or 4), x : x + (tile or width)] for plane in planes for y, x in places]
    blocks = [zlib.compress(packed(part, bits, order)) for part in parts]
    sizes = [len(block) for block in blocks]
    starts = np.cumsum([8, *sizes[:-1]])
    tags = {256: [width], 257: [height], 258: [bits] * samples, 259: [8], 262: [photometric], 277: [samples]}
    tags |= {284: [1 + planar], 338: extra, 339: [form] * samples, 34675: profile}
    tags |= {322: [tile], 323: [tile], 324: starts, 325: sizes} if tile else {273: starts, 278: [4], 279: sizes}
    body, entries = b"".join(blocks) + bytes(sum(sizes) % 2), []
    for tag, values in sorted(tags.items()):
        data = values if tag == 34675 else np.array(values, f"{order}u2").tobytes()
        if len(data) > 4:
            data, body = struct.pack(f"{order}I", 8 + len(body)), body + data
        if data:
            entries.append(struct.pack(f"{order}2HI4s", tag, 7 if tag == 34675 else 3, len(values), data))
    head = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(body))
    return head + body + struct.pack(f"{order}H", len(entries)) + b"".join(entries) + bytes(4)


def tiffs():
    ways = {"strips": {}, "big": {"order": ">"}, "planes": {"planar": True}, "tiles": {"tile": 16}}
    for way, how in ways.items():
        for bits, channels in (10, 3), (12, 1), (14, 3):
            pixels = noise(channels, 0, 2**bits)
            want = pixels.astype("<f4") / np.float32(2**bits - 1)
            save(f"deep/{bits}-{way}.tif", tiff(pixels, bits, 1 + channels // 2, **how), want)
        for count in 2, 4, 13:
            pixels = noise(count, 0, 65536).astype("<u2")
            save(f"bands/{count}-{way}.tif", tiff(pixels, 16, 1, extra=[0] * (count - 1), **how), pixels)
        for form, bits in (2, 8), (2, 12), (2, 16), (1, 24), (2, 24), (1, 32), (2, 32), (1, 64), (2, 64):
            span = 2 ** min(bits, 50)
            pixels = noise(3, 0, span) - span // 2 * (form == 2)
            save(f"wide/{form}-{bits}-{way}.tif", tiff(pixels, bits, 2, form, **how), pixels.astype("<f4"))
        for bits in 16, 64:
            pixels = noise(5, -2000, 2000) / 8
            save(f"wide/3-{bits}-{way}.tif", tiff(pixels, bits, 1, 3, [0] * 4, **how), pixels.astype("<f4"))
        inks = noise(5, 0, 65536)
        want = np.dstack([(65535 - inks[..., :3]) * (65535 - inks[..., 3:4]) // 65535, inks[..., 4]]).astype("<u2")
        save(f"inks/alpha-{way}.tif", tiff(inks, 16, 5, extra=[2], **how), want)
        want[..., 3] = 65535
        save(f"inks/{way}.tif", tiff(inks[..., :4], 16, 5, **how), want)
    floats = np.array([[[0x3F0000], [0xC14000], [0], [0x3E8000]]])
    save("wide/3-24.tif", tiff(floats, 24, 1, 3), np.array([1, -5, 0, 0.75], "<f4"))
    save("classes.tif", tiff(np.array([[[0], [1], [2000], [4095]]]), 12, 1))
    save("unnamed.tif", tiff(np.array([[[200, 0, 0, 0], [0, 0, 0, 200]]]), 8, 2, extra=[0]))
    lab = np.array([[[100, 0, 0], [0, 0, 0], [53.585, 0, 0], [51.37, 35, -45]]])
    save("lab/8.tif", tiff(np.rint(lab * [2.55, 1, 1]).astype(int), 8, 8))
    save("lab/16.tif", tiff(np.rint(lab * [655.35, 256, 256]).astype(int), 16, 8, order=">"))
    save("lab/icc.tif", tiff(np.rint(np.add(lab, [0, 128, 128]) * [652.8, 256, 256]).astype(int), 16, 9))


# JPEG


def segment(marker, body):
    return struct.pack(">2BH", 0xFF, marker, len(body) + 2) + body


def coded(differences, after=""):
    """Each is its count of bits, in a code of five bits, then those."""
    bits = ""
    for value in differences:
        size = abs(value).bit_length()
        own = f"{value if value > 0 else value + 2**size - 1:0{size}b}" if 0 < size < 16 else ""
        bits += f"{size:05b}{own}{after}"
    bits += "1" * (-len(bits) % 8)
    return int(bits, 2).to_bytes(len(bits) // 8, "big").replace(b"\xff", b"\xff\0")


def jpeg(marker, bits, shape, tables, spectrum, data):
    height, width, channels = shape
    names = b"RGB"[:channels]
    frame = struct.pack(">B2HB", bits, height, width, channels) + b"".join(bytes([n, 0x11, 0]) for n in names)
    sizes = segment(0xC4, bytes([0, 0, 0, 0, 0, 17, *[0] * 11, *range(17)]))
    scan = bytes([channels]) + b"".join(bytes([n, 0]) for n in names) + spectrum
    return b"\xff\xd8" + segment(marker, frame) + sizes + tables + segment(0xDA, scan) + data + b"\xff\xd9"


def jpegs():
    for bits in 6, 8, 12, 16:
        for channels in 1, 3:
            pixels = noise(channels, 0, 2**bits)
            guesses = np.roll(pixels, 1, 1)  # from the left, or at a row's start from above
            guesses[:, 0] = np.vstack([[2 ** (bits - 1)] * channels, pixels[:-1, 0]])
            data = coded(((pixels - guesses + 32767) % 65536 - 32767).ravel().tolist())
            want = scaled(pixels, bits) if bits > 8 else (np.rint(pixels * 255 / (2**bits - 1)) * 257).astype("<u2")
            save(f"rare/{bits}-{channels}.jpg", jpeg(0xC3, bits, pixels.shape, b"", b"\1\0\0", data), want)
    levels = np.array([0, 1000, 2048, 4095])  # of flat blocks
    tables = segment(0xDB, bytes([0, *[8] * 64])) + segment(0xC4, bytes([0x10, 1, *[0] * 15, 0]))
    data = coded(np.diff(levels, prepend=2048).tolist(), "0")
    want = scaled(np.tile(levels.repeat(8), (8, 1)), 12)
    save("rare/blocks.jpg", jpeg(0xC1, 12, (8, 32, 1), tables, b"\0\x3f\0", data), want)


# PNG


def png(pixels, before=(), after=()):
    height, width, channels = pixels.shape
    head = b"IHDR" + struct.pack(">2I5B", width, height, 8 * pixels.itemsize, [0, 4, 2, 6][channels - 1], 0, 0, 0)
    rows = b"IDAT" + zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in (head, *before, rows, *after, b"IEND")
    )


def pngs():
    def exif(tag, value):
        return b"MM\0*" + struct.pack(">IH2HI2HI", 8, 1, tag, 3, 1, value, 0, 0)

    def spelled(value):
        digits = (b"Exif\0\0" + exif(274, value)).hex()
        return f"\nexif\n      32\n{digits[:35]}\n{digits[35:]}\n".encode()

    pixels = noise(3, 0, 256).astype("u1")
    raw, xmp = b"Raw profile type exif\0", b"XML:com.adobe.xmp\0"
    attribute = b"iTXt" + xmp + b'\0\0\0\0<rdf:Description tiff:Orientation="6"/>'
    wrong = b"tEXt" + xmp + b"<tiff:Orientation>3</tiff:Orientation>"
    cases = {
        "text": [b"tEXt" + raw + spelled(6)],
        "deflated": [b"zTXt" + raw + b"\0" + zlib.compress(spelled(6))],
        "attribute": [attribute],
        "element": [b"iTXt" + xmp + b"\1\0en\0x\0" + zlib.compress(b" " * 70000 + b"<tiff:Orientation>6</")],
        "exif-first": [b"eXIf" + exif(274, 6), b"tEXt" + raw + spelled(3), wrong],
        "exif-silent": [b"eXIf" + exif(296, 2), attribute],
        "broken": [b"zTXt" + raw + b"\0nonsense", attribute],
    }
    for name, chunks in cases.items():
        save(f"turned/{name}.png", png(pixels, chunks), np.rot90(pixels, -1))
    save("turned/late.png", png(pixels, after=[attribute]), np.rot90(pixels, -1))


# Radiance and EXR


def radiance():
    def runs(row):
        return b"\2\2\0\x13" + b"".join(bytes([9, *row[:9, c], 128 + 10, row[9, c]]) for c in range(4))

    pixels = np.dstack([noise(3, 128, 256), noise(1, 120, 140)]).astype("u1")
    pixels[:, 10:] = pixels[:, 9:10]
    want = np.ldexp(pixels[..., :3].astype("<f4"), pixels[..., 3:].astype(int) - 136)
    head, upright = b"#?RADIANCE\n# a note\nFORMAT=32-bit_rle_rgbe\n\n", b"-Y 11 +X 19\n"
    save("floats/flat.hdr", head + upright + pixels.tobytes(), want)
    save("floats/runs.hdr", head + upright + b"".join(map(runs, pixels)), want)
    save("floats/old.hdr", b"#?RGBE\n\n" + upright + b"".join(r[:10].tobytes() + b"\1\1\1\t" for r in pixels), want)
    save("floats/upwards.hdr", head + b"+Y 11 +X 19\n" + pixels[::-1].tobytes(), want)
    save("floats/columns.hdr", head + b"-X 19 -Y 11\n" + np.rot90(pixels).tobytes(), want)


def exr(name, plane, kind):
    window = struct.pack("<4i", 0, 0, WIDTH - 1, HEIGHT - 1)
    fields = {
        b"channels\0chlist": name.encode() + struct.pack("<x4ix", kind, 0, 1, 1),
        b"compression\0compression": b"\0",
        b"dataWindow\0box2i": window,
        b"displayWindow\0box2i": window,
        b"lineOrder\0lineOrder": b"\0",
    }
    head = b"v/1\1\2\0\0\0" + b"".join(key + struct.pack("<xi", len(v)) + v for key, v in fields.items()) + b"\0"
    rows = [struct.pack("<2i", y, row.nbytes) + row.tobytes() for y, row in enumerate(plane)]
    table = len(head) + 8 * HEIGHT + len(rows[0]) * np.arange(HEIGHT)
    return head + table.astype("<u8").tobytes() + b"".join(rows)


def exrs():
    depth = (noise(1, 1, 2000) / 4).astype("<f4")
    for name in "Y", "A", "ao", "View Layer.a long name for the depth.Z":
        save(f"floats/{name[:4]}.exr", exr(name, depth, 2), depth)
    save("floats/half.exr", exr("Z", depth.astype("<f2"), 1), depth)
    save("integers.exr", exr("id", depth.astype("<u4"), 0))


# DDS and PSD


def dds(code, data, dxgi=0):
    head = b"DDS " + struct.pack("<7I44x2I4s20xI16x", 124, 0x1007, 4, 4, 0, 0, 0, 32, 4, code, 0x1000)
    return head + (struct.pack("<5I", dxgi, 3, 0, 1, 0) if dxgi else b"") + data


def textures():
    def flat(*colour):
        return np.array(colour * 16, "u1")

    def level(value):
        return bytes([value, value, 0, 0, 0, 0, 0, 0])

    for dxgi, want in (28, (1, 2, 3, 4)), (87, (3, 2, 1, 4)), (88, (3, 2, 1, 255)):
        save(f"textures/{dxgi}.dds", dds(b"DX10", b"\1\2\3\4" * 16, dxgi), flat(*want))
    save("textures/11.dds", dds(b"DX10", b"\1\1\2\2\3\3\4\4" * 16, 11), flat(1, 2, 3, 4))
    for code, dxgi in (b"ATI2", 0), (b"BC5U", 0), (b"DX10", 83):
        save(f"textures/{code.decode()}.dds", dds(code, level(100) + level(30), dxgi), flat(100, 30, 0, 255))
    green = struct.pack("<2HI", 16 << 5, 0, 0)
    save("textures/DXT5.dds", dds(b"DXT5", level(85) + green), flat(0, 65, 0, 85))
    save("textures/DXT4.dds", dds(b"DXT4", level(85) + green), flat(0, 195, 0, 85))
    save("half.dds", dds(b"DX10", bytes(128), 10))


def psd(pixels, profile):
    resource = b"8BIM\4\x0f\0\0" + struct.pack(">I", len(profile)) + profile
    head = b"8BPS" + struct.pack(">H6xH2I2H2I", 1, 3, *pixels.shape[:2], 8, 3, 0, len(resource))
    return head + resource + bytes(6) + pixels.transpose(2, 0, 1).tobytes()


# ICC profiles


def xyz(*values):
    return b"XYZ \0\0\0\0" + np.rint(np.array(values) * 65536).astype(">i4").tobytes()


def profile(kinds, **tags):
    tags["wtpt"] = xyz(0.9642, 1, 0.8249)
    table, body = b"", b""
    for name, data in tags.items():
        table += struct.pack(">4s2I", name.encode(), 132 + 12 * len(tags) + len(body), len(data))
        body += data
    size = 132 + len(table + body)
    head = struct.pack(">I4xI12s12x4s28x12s48xI", size, 0x02100000, kinds, b"acsp", tags["wtpt"][8:], len(tags))
    return head + table + body


def rgb_profile(order, points=1024):
    """sRGB's curve, and its primaries in this order."""
    primaries = {"r": (0.43607, 0.22249, 0.01392), "g": (0.38515, 0.71687, 0.09708), "b": (0.14307, 0.06061, 0.7141)}
    level = np.linspace(0, 1, points)
    light = np.where(level <= 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)
    curve = b"curv\0\0\0\0" + struct.pack(">I", points) + np.rint(light * 65535).astype(">u2").tobytes()
    tags = {f"{c}XYZ": xyz(*primaries[meant]) for c, meant in zip("rgb", order, strict=True)}
    return profile(b"mntrRGB XYZ ", **tags, **{f"{c}TRC": curve for c in "rgb"})


def profiles():
    """Under swapped.icc, red means blue. Under the press's, cyan is a middle gray, and magenta leaves no mark."""

    def chunk(data):
        return [b"iCCPname\0\0" + zlib.compress(data)]

    swapped, pixels = rgb_profile("bgr"), noise(4, 0, 256).astype("u1")
    colours, want = pixels[..., :3], pixels[..., [2, 1, 0, 3]]
    save("swapped.icc", swapped)
    save("long.icc", rgb_profile("bgr", 12000))
    save("profiled/alpha.png", png(pixels, chunk(swapped)), want)
    save("profiled/deep.png", png((pixels.astype(int) * 257).astype(">u2"), chunk(swapped)), want)
    save("profiled/a.tif", tiff(pixels, 8, 2, extra=[2], planar=True, profile=swapped), want)
    want[..., 3] = 255
    save("profiled/a.psd", psd(colours, swapped), want)
    rows = b"".join(row[:, ::-1].tobytes() + bytes(-3 * WIDTH % 4) for row in colours[::-1])
    head = struct.pack("<3I2H40x4s52x2I4x", 124, WIDTH, HEIGHT, 1, 24, b"DEBM", 124 + len(rows), len(swapped))
    size = 138 + len(rows + swapped)
    save("profiled/a.bmp", b"BM" + struct.pack("<3I", size, 0, 138) + head + rows + swapped, want)
    linear = profile(b"mntrGRAYXYZ ", kTRC=b"curv" + bytes(8))
    ramp = np.array([[[0, 9], [55, 8], [255, 7]]], "u1")
    save("gray.png", png(ramp, chunk(linear)))
    save("gray-as-rgb.png", png(ramp, chunk(swapped)))
    save("mask.png", png(ramp[..., :1], chunk(linear)))
    save("srgb.png", png(colours, chunk(rgb_profile("rgb"))))
    save("cut-profile.png", png(colours, chunk(swapped[:200])))
    save("other-profile.png", png(colours, chunk(linear)))
    levels, unit = bytes(range(256)), (np.eye(3) * 65536).astype(">i4").tobytes()
    corners = b"\xff\x80\x80\0\x80\x80" * 4 + b"\x89\x80\x80\0\x80\x80" * 4  # of Lab; black ink varies fastest
    table = b"mft1\0\0\0\0\4\3\2\0" + unit + levels * 4 + corners + levels * 3
    inks = np.array([[[0, 255, 0, 0], [255, 0, 0, 0]]])
    save("press.tif", tiff(inks, 8, 5, profile=profile(b"prtrCMYKLab ", A2B0=table)))


for write in tiffs, jpegs, pngs, radiance, exrs, textures, profiles:
    write()

"""Small healthy files of every kind that the tools read."""

import gzip
import io
import pickle
import struct
import subprocess
import tarfile
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

FRAMES = "-f lavfi -i testsrc2=s=96x64:r=25:d=1.6,noise=alls=12:allf=t,format=yuv420p"
HISS = "-f lavfi -i anoisesrc=d=1.6:r=32000:a=0.3:seed=1"
PHOTO = "-f lavfi -i testsrc2=s=96x64,noise=alls=20"
H264 = "-c:v libx264 -g 10 -preset veryfast"
MPEG = "-g 10 -bf 2 -q:v 4"

# Each file's name, and how ffmpeg makes it.
VIDEOS = {
    "h264.mp4": f"{HISS} {H264}",
    "index-first.mp4": f"{HISS} {H264} -movflags faststart",
    "fragments.mp4": f"{HISS} {H264} -movflags frag_keyframe+empty_moov",
    "hevc.mp4": "-c:v libx265 -x265-params log-level=none:pools=none:keyint=10 -movflags faststart",
    "prores.mov": "-c:v prores_ks -profile:v 0 -movflags faststart",
    "h264.mkv": f"{HISS} {H264} -c:a libopus",
    "ffv1.mkv": "-c:v ffv1 -level 3 -frames:v 12",
    "vp8.webm": f"{HISS} -c:v libvpx -g 10 -c:a libvorbis",
    "vp9.webm": "-c:v libvpx-vp9 -g 10 -cpu-used 8 -b:v 200k",
    "av1.mkv": "-c:v libaom-av1 -usage realtime -cpu-used 8 -g 10 -b:v 200k",
    "vp9.ivf": "-c:v libvpx-vp9 -g 10 -cpu-used 8 -b:v 200k",
    "h264.ts": f"{HISS} {H264} -c:a aac",
    "mpeg2.m2ts": f"{HISS} -c:v mpeg2video {MPEG} -c:a ac3",
    "mpeg1.mpg": f"{HISS} -c:v mpeg1video {MPEG}",
    "mpeg4.avi": f"{HISS} -c:v mpeg4 {MPEG}",
    "mjpeg.avi": "-c:v mjpeg -pix_fmt yuvj420p",
    "h264.flv": f"{HISS} {H264} -c:a aac",
    "wmv2.wmv": f"{HISS} -c:v wmv2 -g 10 -q:v 4",
    "theora.ogv": f"{HISS} -c:v libtheora -g 10 -q:v 6 -c:a libvorbis -page_duration 200000",
    "raw.h264": H264,
    "raw.mjpeg": "-pix_fmt yuvj420p",
    "raw.y4m": "-frames:v 8",
}
AUDIO = {
    **dict.fromkeys(["a.wav", "a.aiff", "a.sox", "a.flac", "a.mp3", "a.aac", "a.ac3", "a.wma"], ""),
    **dict.fromkeys(["a.w64", "a.caf", "a.tta", "a.wv"], ""),
    "adpcm.wav": "-c:a adpcm_ms",
    "aac.m4a": "-movflags faststart",
    "alac.m4a": "-c:a alac -movflags faststart",
    "a.ogg": "-page_duration 200000",
    "a.opus": "-page_duration 200000",
    "flac.mka": "-c:a flac -cluster_time_limit 200",
}
PICTURES = {
    **{f"a.{kind}": "" for kind in ("jpg", "png", "gif", "bmp", "ppm", "pgm", "pam", "qoi", "jp2", "pcx", "sgi")},
    **{f"a.{kind}": "" for kind in ("ras", "tga", "ico", "xbm")},
    "palette.png": "-pix_fmt pal8",
    "deep.png": "-pix_fmt rgba64be",
    "interlaced.png": "-flags +ildct",
    "lossy.webp": "",
    "lossless.webp": "-lossless 1",
    "a.avif": "-cpu-used 8",
    **{f"{way}.tif": f"-pix_fmt rgb24 -compression_algo {way}" for way in ("packbits", "lzw", "deflate")},
    "ycbcr.tif": "-pix_fmt yuv420p",
}
JPEGS = {"progressive.jpg": "-progressive", "restarts.jpg": "-restart 1", "arithmetic.jpg": "-arithmetic"}


def output_of(command: str, folder: Path, given: bytes = b"") -> bytes:
    return subprocess.run(command.split(), cwd=folder, input=given, stdout=subprocess.PIPE, check=True).stdout


def encode(folder: Path, source: str, files: dict[str, str]) -> dict[str, bytes]:
    """One ffmpeg makes them all, since it takes longer to start than to encode."""
    outputs = []
    for name, options in files.items():
        streams = "-map 0 -map 1" if HISS in options else "-map 0"
        outputs.append(f"{streams} {options.replace(HISS, '')} -threads 1 -bitexact {name}")
    output_of(f"ffmpeg -nostdin -v error -y {source} {HISS} {' '.join(outputs)}", folder)
    return {name: (folder / name).read_bytes() for name in files}


def written(write: Callable[[io.BytesIO], object]) -> bytes:
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def tar(members: dict[str, bytes], form: int = tarfile.PAX_FORMAT) -> bytes:
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w", format=form) as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


def zipped(members: dict[str, bytes], method: int) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return file.getvalue()


def pth(values: bytes) -> bytes:
    """What torch.save makes of a dictionary that holds a vector of floats."""
    count = b"K" + bytes([len(values) // 4])
    storage = b"(X\7\0\0\0storagectorch\nFloatStorage\nX\1\0\0\0000X\3\0\0\0cpu" + count + b"tQ"
    arguments = b"(" + storage + b"K\0" + count + b"\x85K\1\x85\x89ccollections\nOrderedDict\n)Rt"
    data = b"\x80\2}X\1\0\0\0wctorch._utils\n_rebuild_tensor_v2\n" + arguments + b"Rs."
    return zipped({"a/data.pkl": data, "a/data/0": values, "a/version": b"3\n"}, zipfile.ZIP_STORED)


def tenbin(values: bytes) -> bytes:
    header = b"f4".ljust(16, b"\0") + struct.pack("<qq", 1, len(values) // 4)
    return b"".join(
        b"~TenBin~" + struct.pack("<q", len(part)) + part + bytes(-len(part) % 64) for part in (header, values)
    )


def data_members() -> dict[str, bytes]:
    """By field, a member for each decoder that is not one of media."""
    grid = np.arange(24, dtype="<f4").reshape(2, 3, 4)
    text = "A caption, with an accent: café.\n".encode() * 4
    npy = written(lambda file: np.save(file, grid))
    return {
        "txt": text,
        "txt.gz": gzip.compress(text, mtime=0),
        "cls": b"12345\n",
        "json": b'{"boxes": [[1, 2.5, -3e4], []], "name": "caf\\u00e9", "ok": true, "more": {"a": null}}',
        "npy": npy,
        "npz": zipped({"a.npy": npy, "b.npy": npy}, zipfile.ZIP_DEFLATED),
        "ten": tenbin(grid.tobytes()),
        "mp": b"\x83\xa1a\x93\1\xcd\1\0\xcb" + struct.pack(">d", 2.5) + b"\xa1b\xc4\3abc\xa1c\x81\xa1d\xc0",
        "cbor": b"\xa3\x61a\x9f\1\x19\1\0\xf9\x41\0\xff\x61b\x43abc\x61c\xa1\x61d\xf6",
        "pkl": pickle.dumps({"a": [1, 2.5, (None, True)], "b": b"abc", "c": grid, "d": {"e": "f"}}, 4),
        "pth": pth(grid.tobytes()),
        "bin": bytes(range(256)),
    }


def make_specimens(folder: Path) -> dict[str, dict[str, bytes]]:
    """By kind, the files' names and contents. A member's name is its field."""
    videos, audio = encode(folder, FRAMES, VIDEOS), encode(folder, HISS, AUDIO)
    pictures = encode(folder, PHOTO, {name: f"-frames:v 1 {how}" for name, how in PICTURES.items()})
    pictures |= {name: output_of(f"cjpeg {how} a.ppm", folder) for name, how in JPEGS.items()}
    output_of("heif-enc -p x265:log-level=none -o a.heic a.png", folder)
    pictures["a.heic"] = (folder / "a.heic").read_bytes()

    members = data_members() | {"jpg": pictures["a.jpg"], "png": pictures["a.png"]}
    members |= {"mp4": videos["index-first.mp4"], "flac": audio["a.flac"], "mp3": audio["a.mp3"]}
    samples = {f"{number // 3}.{field}": data for number, (field, data) in enumerate(members.items())}
    shards = {"pax.tar": tar({f"{'long/' * 25}{name}": data for name, data in samples.items()})}
    shards["gnu.tar"] = plain = tar(samples, tarfile.GNU_FORMAT)
    shards["small.tar"] = tar({f"{n}.{field}": members[field] for n in range(20) for field in ("cls", "txt")})
    for suffix, command in {"gz": "gzip -n", "bz2": "bzip2", "xz": "xz -1", "zst": "zstd -q"}.items():
        shards[f"a.tar.{suffix}"] = output_of(command, folder, plain)
    shards["stored.zip"] = zipped(samples, zipfile.ZIP_STORED)
    shards["deflated.zip"] = zipped(samples, zipfile.ZIP_DEFLATED)

    streams = {
        "frames.stream": output_of("vread --audio --width 8 --end 0.3 --chunk 2 h264.mkv", folder),
        "pictures.stream": output_of("imgcodec decode --width 8 --dtype f16 a.jpg a.png a.gif", folder),
        "batches.stream": output_of("imgcodec decode --width 8 --batch 2 a.jpg a.png a.gif", folder),
        "samples.stream": output_of("shardcat --width 4 --select jpg,txt,json,npy,pth -", folder, plain),
        "a.npy": members["npy"],
    }
    return {
        "video": videos,
        "audio": audio,
        "picture": pictures,
        "member": members,
        "shard": shards,
        "stream": streams,
    }

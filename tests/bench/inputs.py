"""Makes the benchmark's inputs from photographs, footage and speech in Debian's packages.

Usage: inputs.py FOLDER. It needs Pillow, NumPy and the ffmpeg command, and none of the peers, so
the inputs are the same whichever of those are timed. Few files are encoded: the rest are hard links
to them, and long videos are short ones copied end to end.
"""

import gzip
import io
import os
import random
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from PIL import Image  # type: ignore[import]

PACKAGES = ["python3-imageio", "forensics-samples-files", "lomiri-wallpapers-16.04", "pocketsphinx-testdata"]
SOURCES = Path("sources")
BIRD = SOURCES / "usr/lib/python3/dist-packages/imageio/resources/images/cockatoo.mp4"  # 280 frames of 720p
PHONE = SOURCES / "usr/share/forensics-samples/original-files/movie1/VID_20191220_170832.mp4"  # 41 of 1080p
READING = SOURCES / "usr/share/pocketsphinx/test/data/librivox/sense_and_sensibility_01_austen_64kb-0870.wav"
PHOTOGRAPHS = ["Bridge", "Wine", "aitzgorri", "free", "friends", "greentock", "life", "picosdeeuropa"]

H264 = "-pix_fmt yuv420p -colorspace bt709 -c:v libx264 -preset veryfast -crf 21"
HEVC = "-c:v libx265 -preset ultrafast -b:v 8M -tag:v hvc1 -x265-params log-level=error"
EXIF_ORIENTATION = 0x0112


def ffmpeg(arguments: str) -> None:
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-y", *arguments.split()], check=True)


def multiply(folder: str, count: int) -> None:
    """Fills the folder up to `count` files, with links to those it has."""
    originals = sorted(Path(folder).iterdir())
    for i in range(len(originals), count):
        original = originals[i % len(originals)]
        os.link(original, f"{folder}/{i:06}{original.suffix}")


def write_shards(folder: str, members: list[Path], shards: int, samples: int) -> None:
    """Each sample is one of the members, and a label."""
    bodies = [(member.suffix, member.read_bytes()) for member in members]
    for shard in range(shards):
        with tarfile.open(f"{folder}/{shard}.tar", "w", format=tarfile.USTAR_FORMAT) as tar:
            for i in range(shard * samples, (shard + 1) * samples):
                for suffix, body in ((".cls", b"%d" % (i % 1000)), bodies[i % len(bodies)]):
                    header = tarfile.TarInfo(f"{i:06}{suffix}")
                    header.size = len(body)
                    tar.addfile(header, io.BytesIO(body))


def photographs() -> Iterable[Image.Image]:
    for name in PHOTOGRAPHS:
        with Image.open(next(SOURCES.glob(f"usr/share/backgrounds/{name}_by_*.jpg"))) as photograph:
            yield photograph.convert("RGB")


def views(each: int, width: int, height: int) -> Iterable[Image.Image]:
    """Different parts of every photograph, shrunk, and one in four of them upright."""
    draw = random.Random(0)
    for photograph in photographs():
        small = photograph.reduce(max(1, min(photograph.size) // (2 * width)))
        for i in range(each):
            w, h = (height, width) if i % 4 == 3 else (width, height)
            zoom = draw.uniform(0.5, 0.99) * min(small.width / w, small.height / h)
            x, y = draw.uniform(0, small.width - w * zoom), draw.uniform(0, small.height - h * zoom)
            yield small.resize((w, h), Image.Resampling.BICUBIC, (x, y, x + w * zoom, y + h * zoom))


def make_sources() -> None:
    subprocess.run(["apt-get", "-qq", "download", *PACKAGES], cwd=SOURCES, check=True)
    for package in SOURCES.glob("*.deb"):
        subprocess.run(["dpkg", "-x", package, SOURCES], check=True)
        package.unlink()


def make_h264() -> None:
    """Widths are multiples of 32, since torchcodec 0.10 can crash when it resizes from others."""
    ffmpeg(f"-r 30 -i {BIRD} -an {H264} 720p/0.mp4")
    ffmpeg("-stream_loop 63 -i 720p/0.mp4 -c copy long/0.mp4")
    for i, change in enumerate(["null", "hflip", "crop=854:480"]):
        ffmpeg(f"-i 720p/0.mp4 -vf {change},scale=448:256 {H264} clips/{i:06}.mp4")
    multiply("clips", 24)


def make_phone_video() -> None:
    """As phones record: HEVC on its side with a display matrix, and HEVC in 10-bit HLG."""
    ffmpeg(f"-r 30 -i {PHONE} -an {HEVC} sources/hevc.mp4")
    options = subprocess.run(["ffmpeg", "-h", "full"], capture_output=True, check=True).stdout
    since_6 = b"-display_rotation" in options
    before, after = ("-display_rotation 90", "") if since_6 else ("", "-metadata:s:v rotate=90")
    ffmpeg(f"-stream_loop 1 {before} -i sources/hevc.mp4 -c copy {after} hevc/000000.mp4")
    multiply("hevc", 4)
    hlg = "zscale=t=arib-std-b67:p=bt2020:m=bt2020nc:npl=203,format=yuv420p10le"
    tags = "-color_trc arib-std-b67 -color_primaries bt2020 -colorspace bt2020nc"
    ffmpeg(f"-r 30 -i {PHONE} -an -vf {hlg} {tags} {HEVC} hdr/000000.mp4")
    multiply("hdr", 4)


def make_web_video() -> None:
    """WebM takes two passes, without which it would have none of the hidden frames that video sites' have."""
    both = f"-i 720p/0.mp4 -stream_loop 1 -i {READING} -t 9.33 -vf scale=640:360 -ar 48000 -ac 2"
    vp9 = "-c:v libvpx-vp9 -cpu-used 4 -b:v 400k -g 128 -passlogfile sources/vp9"
    ffmpeg(f"{both} {vp9} -pass 1 -f null -")
    ffmpeg(f"{both} {vp9} -pass 2 -c:a libopus webm/000000.webm")
    ffmpeg(f"{both} {H264} -g 60 -c:a aac ts/000000.ts")
    multiply("webm", 8)
    multiply("ts", 12)


def make_video_shards() -> None:
    shorts = [SOURCES / f"short{i}.mp4" for i in range(4)]
    for i, short in enumerate(shorts):
        ffmpeg(f"-ss {2 * i} -i clips/000000.mp4 -frames:v 48 -vf scale=416:240 {H264} {short}")
    write_shards("video-shards", shorts, 4, 20)


def make_pictures() -> None:
    """At the size of ImageNet's."""
    for i, picture in enumerate(views(25, 500, 375)):
        picture.save(f"jpeg/{i:06}.jpg", quality=95, subsampling=0 if i % 3 else 2)
        picture.save(f"progressive/{i:06}.jpg", quality=90, progressive=True)
        if i % 3 == 0:
            picture.save(f"png/{i // 3:06}.png")
            np.save(f"arrays/{i // 3:06}.npy", np.asarray(picture))
    write_shards("shards", sorted(Path("jpeg").iterdir()), 4, 250)
    for shard in Path("shards").iterdir():
        Path(f"gzip/{shard.name}.gz").write_bytes(gzip.compress(shard.read_bytes(), 6, mtime=0))
    for folder, count in {"jpeg": 1000, "progressive": 400, "png": 400, "arrays": 80}.items():
        multiply(folder, count)


def make_few() -> None:
    """For recipes that take the peers long."""
    for path in sorted(Path("jpeg").iterdir())[:200]:
        shutil.copy(path, "few")


def make_photos() -> None:
    """At the size of a camera's, baseline; and the same as a phone that is held upright saves them."""
    for i, photograph in enumerate(photographs()):
        photograph.save(f"photos/{i:06}.jpg", quality=92)
        exif = Image.Exif()
        exif[EXIF_ORIENTATION] = 6 if i % 4 else 8
        photograph.save(f"exif/{i:06}.jpg", quality=92, exif=exif)
    write_shards("photo-shards", sorted(Path("photos").iterdir()), 4, 8)
    multiply("photos", 32)
    multiply("exif", 32)


def make_tiny() -> None:
    for i, picture in enumerate(views(125, 32, 32)):
        picture.save(f"tiny-png/{i:06}.png")
        picture.save(f"tiny-jpeg/{i:06}.jpg", quality=95)
    multiply("tiny-png", 100_000)
    multiply("tiny-jpeg", 100_000)


def make_audio() -> None:
    """The channels differ, as a recording's do."""
    stereo = "aresample=44100,pan=stereo|c0=c0|c1=0.7*c0,adelay=0|3,atrim=0:10"
    for i, kind in enumerate(["mp3", "flac"]):
        ffmpeg(f"-stream_loop 1 -i {READING} -af {stereo} -sample_fmt s16{'p' * (1 - i)} audio/{i:06}.{kind}")
    multiply("audio", 120)


STEPS: list[tuple[Callable[[], None], str]] = [
    (make_sources, "sources"),
    (make_h264, "720p long clips"),
    (make_phone_video, "hevc hdr"),
    (make_web_video, "webm ts"),
    (make_video_shards, "video-shards"),
    (make_pictures, "jpeg progressive png arrays shards gzip"),
    (make_few, "few"),
    (make_photos, "photos exif photo-shards"),
    (make_tiny, "tiny-png tiny-jpeg"),
    (make_audio, "audio"),
]


def main(root: str) -> None:
    """A step that was interrupted starts again; one that finished is not repeated."""
    os.makedirs(root, exist_ok=True)
    os.chdir(root)
    for step, folders in STEPS:
        done = Path(f".{step.__name__}")
        if done.exists():
            continue
        print(f"  MAKE {folders}", file=sys.stderr)
        for folder in folders.split():
            shutil.rmtree(folder, ignore_errors=True)
            os.mkdir(folder)
        step()
        done.touch()


if __name__ == "__main__":
    main(sys.argv[1])

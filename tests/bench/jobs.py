"""What is timed: decant against its peers, and decant's options against each other."""

import json
import math
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any

import peers as p

Counter = Callable[[IO[bytes]], int]


def tensors(stream: IO[bytes]) -> Iterator[tuple[str, Any]]:
    while length := stream.read(8):
        header = json.loads(stream.read(int.from_bytes(length, "little")))
        del header["__metadata__"]
        stream.read(max(tensor["data_offsets"][1] for tensor in header.values()))
        yield from header.items()


def values(stream: IO[bytes]) -> int:
    fields = ("video", "image", "audio", "jpg", "ppm", "mp4")
    found = (tensor for name, tensor in tensors(stream) if ":" not in name and name.split(".")[0] in fields)
    return sum(math.prod(tensor["shape"]) for tensor in found)


def samples(stream: IO[bytes]) -> int:
    return sum(name == "jpg" and tensor["shape"][0] > 0 for name, tensor in tensors(stream))


def rows(stream: IO[bytes]) -> int:
    return stream.read().count(b"\n") - 1


def scanned_frames(stream: IO[bytes]) -> int:
    return sum(shot["last"] - shot["first"] + 1 for shot in map(json.loads, stream))


def written_frames(stream: IO[bytes]) -> int:
    stream.read()
    return subprocess.check_output(["vpts", "written"]).count(b"\n") - 1


def jpeg_files(stream: IO[bytes]) -> int:
    return stream.read().count(b"\xff\xd8\xff\xe0")


def png_files(stream: IO[bytes]) -> int:
    return stream.read().count(b"\x89PNG\r\n\x1a\n")


@dataclass(frozen=True)
class Job:
    name: str
    command: str  # decant's, less its inputs
    folder: str
    each: int  # what `count` finds in decant's output, and a peer returns, for one file of the folder
    peers: tuple[Callable[..., int], ...]
    summary: str
    count: Counter = values
    passes: int = 1  # over the folder, for every two cores; 0 for one file however many cores there are
    shared: bool = False  # each of a peer's workers takes a part of the one file
    piped: bool = False  # the output is read from a pipe, not sent to /dev/null
    inputs: str = ""  # decant's, if they are not the folder
    prepare: str = ""  # a shell command that makes those


SQUARE, PICTURE = 224 * 224 * 3, 500 * 375 * 3
CLIP = "clipsample --frames 8 --width 224 --height 224"
LONG = "clipsample --frames 32 --width 448 --height 448"
EVAL, TRAIN = "imgcodec decode --preset imagenet-eval", "shardcat --preset imagenet-train"
BY_CLIP = (p.torchcodec_exact, p.torchcodec_approximate, p.opencv_clip, p.ffmpeg_clip)
BY_LONG = (p.torchcodec_long, p.opencv_long)
BY_EVAL = (p.opencv_eval, p.torchvision_eval, p.pillow_eval)
BY_DECODE = (p.opencv_decode, p.torchvision_decode, p.pillow_decode)
BY_TRAIN = (p.webdataset_torchvision, p.webdataset_opencv)
SHARDS = "shards/{0..3}.tar"


def table_of(name: str, starts: range) -> str:
    rows = "".join(f"long/0.mp4,{start},{start + 2}\\n" for start in starts)
    return f"printf 'path,start,end\\n{rows}' > {name}"


# fmt: off
JOBS = [
    Job("clips", CLIP, "clips", 8 * SQUARE, BY_CLIP, "8 frames of 9 s of 448x256 H.264, at 224x224"),
    Job("long", LONG, "long", 32 * 4 * SQUARE, BY_LONG, "32 frames of 10 minutes of 720p, at 448x448",
        passes=0, shared=True),
    Job("long-snap", LONG + " --snap 5", "long", 32 * 4 * SQUARE, BY_LONG,
        "as long; decant alone moves to keyframes", passes=0, shared=True),
    Job("frames", "vread --width 224 --height 224", "720p", 280 * SQUARE,
        (p.torchcodec_frames, p.pyav_frames, p.ffmpeg_frames), "all 280 frames of 720p, at 224x224", passes=2),
    Job("pipe", "vread", "720p", 280 * 1280 * 720 * 3, (p.ffmpeg_pipe,),
        "all 280 frames of 720p, as RGB through a pipe", passes=0, piped=True),
    Job("pts", "vpts", "long", 64 * 280, (p.ffprobe_pts,), "the timestamps of 10 minutes of 720p", rows, passes=0),
    Job("jpeg", EVAL, "jpeg", SQUARE, BY_EVAL, "500x375 JPEG, resized, cropped and normalised"),
    Job("photos", EVAL, "photos", SQUARE, BY_EVAL, "as jpeg, from 6 to 11 megapixels"),
    Job("photos-fast", EVAL + " --fast", "photos", SQUARE, (p.opencv_reduced, p.pillow_draft),
        "as photos, by scaled decoding"),
    Job("png", "imgcodec decode", "png", PICTURE, BY_DECODE, "500x375 PNG, decoded"),
    Job("shards", TRAIN, "shards", 250 * SQUARE, BY_TRAIN, "shards of 250 JPEGs, augmented and normalised"),
    Job("shards-raw", "shardcat --raw", "shards", 250, (p.webdataset_raw,), "the same shards, not decoded",
        samples, passes=8),
    Job("audio", "vread --sample-rate 16000 --channels 1", "audio", 160_000,
        (p.torchcodec_audio, p.ffmpeg_audio), "10 s of stereo MP3 and FLAC, to 16 kHz mono"),
    Job("hevc-rotated", CLIP, "hevc", 8 * SQUARE, BY_CLIP, "as clips, from 3 s of 1080p HEVC on its side"),
    Job("hdr", CLIP, "hdr", 8 * SQUARE, BY_CLIP, "as clips, from 1080p 10-bit HLG; decant alone tone-maps"),
    Job("webm", CLIP, "webm", 8 * SQUARE, BY_CLIP, "as clips, from 360p VP9 with Opus in WebM"),
    Job("ts", CLIP, "ts", 8 * SQUARE, BY_CLIP, "as clips, from 360p H.264 with AAC in MPEG-TS"),
    Job("video-shards", "shardcat --sampler uniform --frames 8 --width 224 --height 224", "video-shards",
        20 * 8 * SQUARE, (p.webdataset_torchcodec,), "as clips, from shards of 20 videos of 48 frames"),
    Job("progressive", EVAL, "progressive", SQUARE, BY_EVAL, "as jpeg, progressive"),
    Job("exif", EVAL, "exif", SQUARE, BY_EVAL, "as photos, turned upright by Exif"),
    Job("tiny-png", "imgcodec decode", "tiny-png", 32 * 32 * 3, BY_DECODE, "32x32 PNG, decoded"),
    Job("tiny-jpeg", "imgcodec decode", "tiny-jpeg", 32 * 32 * 3, BY_DECODE, "32x32 JPEG, decoded"),
    Job("gzip", TRAIN, "gzip", 250 * SQUARE, BY_TRAIN, "as shards, compressed by gzip"),
    Job("gzip-raw", "shardcat --raw", "gzip", 250, (p.webdataset_raw,), "as shards-raw, compressed by gzip",
        samples, passes=2),
    Job("encode-jpeg", "imgcodec encode --format jpeg", "arrays", 1,
        (p.opencv_jpeg, p.torchvision_jpeg, p.pillow_jpeg), "500x375 .npy to JPEG of quality 75", jpeg_files,
        passes=12),
    Job("encode-png", "imgcodec encode --format png", "arrays", 1,
        (p.opencv_png, p.torchvision_png, p.pillow_png), "500x375 .npy to PNG of compression 6", png_files),
    Job("deit", "imgcodec decode --preset deit", "few", SQUARE, (p.timm_deit,), "500x375 JPEG, by DeiT's recipe"),
    Job("simclr", "imgcodec decode --preset simclr", "few", 2 * SQUARE, (p.pillow_torchvision_simclr,),
        "500x375 JPEG, to SimCLR's two views"),
    Job("dino", "imgcodec decode --preset dino", "few", 2 * SQUARE + 8 * 96 * 96 * 3, (p.pillow_torchvision_dino,),
        "500x375 JPEG, to DINO's ten views"),
    Job("global", TRAIN + " --shuffle --seed 1 --even", "shards", 250 * SQUARE, BY_TRAIN,
        "as shards; decant alone shuffles them all", inputs="packed/all-index.json",
        prepare=f"mkdir -p packed && shardcat index -o packed/all-index.json '{SHARDS}'"),
    Job("packed-ppm", TRAIN, "shards", 250 * SQUARE, BY_TRAIN, "as shards; decant alone reads them packed",
        inputs="packed/ppm.tar", prepare=f"shardcat pack --to ppm --short 256 -o packed/ppm.tar '{SHARDS}'"),
    Job("packed-clips", "shardcat --sampler uniform --frames 8 --width 224 --height 224", "clips", 8 * SQUARE,
        BY_CLIP, "as clips; decant alone reads them packed", inputs="packed/clips.tar",
        prepare="shardcat pack --to mp4 -o packed/clips.tar clips"),
    Job("segments", "clipsample --frames 4 --width 224 --height 224", "long", len(p.TILES) * 4 * SQUARE,
        (p.torchcodec_tiles,), "4 frames from each of 40 segments in a row", passes=0, shared=True,
        inputs="--manifest tiles.csv", prepare=table_of("tiles.csv", p.TILES)),
    Job("cut", "vwrite --height 288 -o written/{n}.mp4", "long", len(p.CUTS) * 60, (p.ffmpeg_cut,),
        "12 segments of 2 s of 720p, to 288p H.264", written_frames, passes=0, shared=True,
        inputs="--manifest cuts.csv", prepare=table_of("cuts.csv", p.CUTS)),
    Job("scenes", "vscan", "720p", 280, (p.ffmpeg_scenes,), "the shots of 280 frames of 720p", scanned_frames,
        passes=4),
]
# fmt: on


@dataclass(frozen=True)
class Gain:
    name: str
    summary: str
    plain: str  # two whole commands, which must give as many values as each other
    changed: str
    piped: bool = False
    prepare: str = ""  # a command that makes the inputs of the second


def option_gain(name: str, summary: str, command: str, option: str, piped: bool = False) -> Gain:
    return Gain(name, summary, command, f"{command} {option}", piped)


def packing_gain(name: str, summary: str, folder: str) -> Gain:
    packed = f"packed/{folder}"
    pack = f"shardcat pack --short 256 --max-count 250 -o {packed}/%d.tar {folder}/{{0..3}}.tar"
    return Gain(name, summary, f"{TRAIN} {folder}", f"{TRAIN} {packed}", prepare=pack)


GAINS = [
    option_gain("fast-photos", "--fast, on photos", f"{EVAL} photos", "--fast"),
    option_gain("fast-clips", "--fast, on clips", f"{CLIP} clips", "--fast"),
    option_gain("snap", "--snap 5, on long", f"{LONG} long", "--snap 5"),
    option_gain("u8", "--dtype u8, on shards through a pipe", f"{TRAIN} shards", "--dtype u8", piped=True),
    packing_gain("pack-jpeg", "pack --short 256, on shards", "shards"),
    packing_gain("pack-photos", "pack --short 256, on shards of photos", "photo-shards"),
]

# The least that each can be asked to do. Peers that are libraries are only imported.
STARTS = [
    "imgcodec decode tiny-jpeg/000000.jpg",
    "shardcat list --count video-shards/0.tar",
    "vread --index 0 clips/000000.mp4",
    "ffmpeg -nostdin -v error -i clips/000000.mp4 -frames:v 1 -pix_fmt rgb24 -f rawvideo -",
    "vpts clips/000000.mp4",
    "ffprobe -v error -show_entries packet=pts,flags -of csv clips/000000.mp4",
]

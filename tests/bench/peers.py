"""What the other libraries do to one input, each in the fastest way we know.

Every function runs in a warm worker on one thread, drops its result and returns the number of
values that the result held. Its name starts with the name of its library.
"""

import functools
import importlib
import io
import json
import random
import re
import subprocess
import tempfile
import warnings
from typing import Any

import numpy as np
from measure import drain

MODULES = {
    "torchcodec": "torchcodec.decoders",
    "torchvision": "torchvision.transforms.v2",
    "opencv": "cv2",
    "pillow": "PIL.Image",
    "webdataset": "webdataset",
    "pyav": "av",
    "timm": "timm.data",
}


def optional(module: str) -> Any:
    """torchcodec raises RuntimeError where it finds no FFmpeg that suits it."""
    try:
        return importlib.import_module(module)
    except (ImportError, RuntimeError):
        return None


warnings.simplefilter("ignore")
LOADED = {name: optional(module) for name, module in MODULES.items()}
decoders, v2, cv2, Image, webdataset, av, timm = LOADED.values()
torch, vision, ImageFilter = optional("torch"), optional("torchvision.io"), optional("PIL.ImageFilter")
transforms, ImageOps = optional("torchcodec.transforms"), optional("PIL.ImageOps")
if torch:
    torch.set_num_threads(1)
if cv2:
    cv2.setNumThreads(1)

GAIN = 1 / 255 / np.array([0.229, 0.224, 0.225], np.float32)[:, None, None]
BIAS = np.array([0.485, 0.456, 0.406], np.float32)[:, None, None] * 255 * GAIN


def is_installed(function_name: str) -> bool:
    return all(LOADED.get(word, True) for word in function_name.split("_"))


def versions() -> list[str]:
    packages = {name: optional(MODULES[name].split(".")[0]) for name, module in LOADED.items() if module}
    ffmpeg = subprocess.run(["ffmpeg", "-version"], capture_output=True, text=True, check=True).stdout
    return [f"{name} {p.__version__}" for name, p in packages.items()] + [f"ffmpeg {ffmpeg.split()[2]}"]


# Video


def spread(frames: int, wanted: int) -> list[int]:
    return [round(i * (frames - 1) / (wanted - 1)) for i in range(wanted)]


def resizing_decoder(video: str | bytes, side: int, seek_mode: str = "exact") -> Any:
    return decoders.VideoDecoder(video, seek_mode=seek_mode, transforms=[transforms.Resize((side, side))])


def torchcodec_exact(video: str | bytes, seek_mode: str = "exact") -> int:
    decoder = resizing_decoder(video, 224, seek_mode)
    return int(decoder.get_frames_at(spread(len(decoder), 8)).data.numel())


def torchcodec_approximate(video: str | bytes) -> int:
    """Trusts the header's count and rate, in place of a scan."""
    return torchcodec_exact(video, "approximate")


def opencv_clip(path: str) -> int:
    """Reads through, since each of its seeks would decode from a keyframe again."""
    capture, values = cv2.VideoCapture(path, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1]), 0
    # Where the count is estimated from a duration, it may be a few too many.
    wanted = spread(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)) - (0 if path.endswith(".mp4") else 3), 8)
    for i in range(wanted[-1] + 1):
        if capture.grab() and i in wanted:
            values += cv2.cvtColor(cv2.resize(capture.retrieve()[1], (224, 224)), cv2.COLOR_BGR2RGB).size
    return values


def ffmpeg_command(path: str, output: str, threads: int = 1) -> int:
    start = f"ffmpeg -nostdin -v error -threads {threads} -filter_threads {threads} -i".split()
    return drain([*start, path, *output.split(), "-"])


def ffmpeg_clip(path: str) -> int:
    probe = "ffprobe -v error -select_streams v:0 -count_packets -show_entries stream=nb_read_packets -of json"
    metadata = json.loads(subprocess.run([*probe.split(), path], capture_output=True, check=True).stdout)
    choice = "+".join(f"eq(n,{n})" for n in spread(int(metadata["streams"][0]["nb_read_packets"]), 8))
    return ffmpeg_command(path, f"-vf select='{choice}',scale=224:224 -vsync 0 -pix_fmt rgb24 -f rawvideo")


def torchcodec_long(path: str, part: int, parts: int) -> int:
    decoder = resizing_decoder(path, 448, "approximate")
    wanted = spread(len(decoder), 32)[part::parts]
    return int(decoder.get_frames_at(wanted).data.numel()) if wanted else 0


def opencv_long(path: str, part: int, parts: int) -> int:
    capture, values = cv2.VideoCapture(path, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1]), 0
    for index in spread(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 32)[part::parts]:
        capture.set(cv2.CAP_PROP_POS_FRAMES, index)
        values += cv2.cvtColor(cv2.resize(capture.read()[1], (448, 448)), cv2.COLOR_BGR2RGB).size
    return values


TILES, CUTS = range(0, 80, 2), range(3, 160, 14)  # the starts of segments of 2 s


def torchcodec_tiles(path: str, part: int, parts: int) -> int:
    """Each worker takes neighbours, so that its decoder goes straight on."""
    decoder = resizing_decoder(path, 224, "approximate")
    mine = TILES[part * len(TILES) // parts : (part + 1) * len(TILES) // parts]
    return sum(decoder.get_frames_at([30 * start + i for i in spread(60, 4)]).data.numel() for start in mine)


def ffmpeg_frame_count(before: str, after: str) -> int:
    command = f"ffmpeg -nostdin -v error -y -progress - -threads 1 -filter_threads 1 {before} -threads 1 {after}"
    return int(re.findall(r"^frame=(\d+)", subprocess.check_output(command.split(), text=True), re.MULTILINE)[-1])


def ffmpeg_cut(path: str, part: int, parts: int) -> int:
    encoding = "-t 2 -vf scale=-2:288:flags=bilinear -c:v libx264 -preset veryfast -crf 20"
    with tempfile.NamedTemporaryFile(suffix=".mp4") as out:
        return sum(ffmpeg_frame_count(f"-ss {at} -i {path}", f"{encoding} {out.name}") for at in CUTS[part::parts])


def ffmpeg_scenes(path: str) -> int:
    return ffmpeg_frame_count(f"-i {path}", "-vf scdet -f null /dev/null")


def torchcodec_frames(path: str) -> int:
    return sum(frame.numel() for frame in resizing_decoder(path, 224))


def pyav_frames(path: str) -> int:
    with av.open(path) as container:
        container.streams.video[0].thread_count = 1
        scaler = av.video.reformatter.VideoReformatter()
        return sum(scaler.reformat(f, 224, 224, "rgb24").to_ndarray().size for f in container.decode(video=0))


def ffmpeg_frames(path: str) -> int:
    return ffmpeg_command(path, "-vf scale=224:224:flags=bilinear -pix_fmt rgb24 -f rawvideo")


def ffmpeg_pipe(path: str) -> int:
    return ffmpeg_command(path, "-pix_fmt rgb24 -f rawvideo", threads=0)


def ffprobe_pts(path: str) -> int:
    probe = "ffprobe -v error -select_streams v:0 -show_entries packet=pts,flags -of csv"
    return subprocess.run([*probe.split(), path], capture_output=True, check=True).stdout.count(b"\n")


# Audio


def torchcodec_audio(path: str) -> int:
    return int(decoders.AudioDecoder(path, sample_rate=16000, num_channels=1).get_all_samples().data.numel())


def ffmpeg_audio(path: str) -> int:
    return ffmpeg_command(path, "-ar 16000 -ac 1 -f f32le") // 4


# Pictures


def to_short_256(width: int, height: int) -> tuple[int, int]:
    return (256 * width // min(width, height), 256 * height // min(width, height))


def normalise(chw: Any) -> int:
    """Takes the middle 224 by 224. NumPy does this sooner than torch."""
    top, left = (chw.shape[1] - 224) // 2, (chw.shape[2] - 224) // 2
    floats = chw[:, top : top + 224, left : left + 224].astype(np.float32, order="C")
    floats *= GAIN
    floats -= BIAS
    return int(floats.size)


def imread(path: str) -> Any:
    """OpenCV gives RGB directly since 4.11. Before that it is let off the conversion."""
    return cv2.imread(path, getattr(cv2, "IMREAD_COLOR_RGB", cv2.IMREAD_COLOR))


def shrink_and_normalise(hwc: Any) -> int:
    """This resize is not antialiased, which is less work than the others do."""
    return normalise(cv2.resize(hwc, to_short_256(hwc.shape[1], hwc.shape[0])).transpose(2, 0, 1))


def opencv_eval(path: str) -> int:
    return shrink_and_normalise(imread(path))


def opencv_reduced(path: str) -> int:
    return shrink_and_normalise(cv2.imread(path, cv2.IMREAD_REDUCED_COLOR_8))


def pillow_eval(path: str, draft: bool = False) -> int:
    with Image.open(path) as picture:
        size = to_short_256(*picture.size)
        if draft:
            picture.draft("RGB", size)
        small = ImageOps.exif_transpose(picture.resize(size, Image.BILINEAR))
    return normalise(np.asarray(small).transpose(2, 0, 1))


def pillow_draft(path: str) -> int:
    return pillow_eval(path, draft=True)


def torchvision_eval(path: str) -> int:
    picture = vision.decode_image(path, mode="RGB", apply_exif_orientation=True)
    return normalise(v2.functional.resize(picture, [256]).numpy())


@functools.cache
def deit() -> Any:
    recipe = {"auto_augment": "rand-m9-mstd0.5-inc1", "interpolation": "bicubic", "re_prob": 0.25, "re_mode": "pixel"}
    return timm.create_transform(224, is_training=True, **recipe)


def timm_deit(path: str) -> int:
    with Image.open(path) as picture:
        return int(deit()(picture).numel())


@functools.cache
def view_steps(side: int, area: tuple[float, float], how: int, jitter: tuple[float, ...]) -> Any:
    box = v2.RandomResizedCrop(side, area, interpolation=how)
    colour = v2.RandomApply([v2.ColorJitter(*jitter)], 0.8)
    return v2.Compose([box, v2.RandomHorizontalFlip(), colour, v2.RandomGrayscale(0.2)])


def view(picture: Any, steps: Any, blur: float, solarize: float = 0) -> int:
    picture = steps(picture)
    if random.random() < blur:
        picture = picture.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2)))
    if random.random() < solarize:
        picture = ImageOps.solarize(picture)
    return int((np.asarray(picture).transpose(2, 0, 1).astype(np.float32, order="C") * GAIN - BIAS).size)


def pillow_torchvision_simclr(path: str) -> int:
    steps = view_steps(224, (0.08, 1), Image.BILINEAR, (0.8, 0.8, 0.8, 0.2))
    with Image.open(path) as picture:
        return view(picture, steps, 0.5) + view(picture, steps, 0.5)


def pillow_torchvision_dino(path: str) -> int:
    wide = view_steps(224, (0.4, 1), Image.BICUBIC, (0.4, 0.4, 0.2, 0.1))
    near = view_steps(96, (0.05, 0.4), Image.BICUBIC, (0.4, 0.4, 0.2, 0.1))
    with Image.open(path) as picture:
        return view(picture, wide, 1) + view(picture, wide, 0.1, 0.2) + sum(view(picture, near, 0.5) for _ in range(8))


def opencv_decode(path: str) -> int:
    return int(imread(path).size)


def pillow_decode(path: str) -> int:
    with Image.open(path) as picture:
        return np.asarray(picture).size


def torchvision_decode(path: str) -> int:
    return int(vision.decode_image(path, mode="RGB").numel())


# Encoding, at quality 75 and compression 6. Each returns 1 for a file made.


def opencv_jpeg(path: str) -> int:
    return int(cv2.imencode(".jpg", np.load(path), [cv2.IMWRITE_JPEG_QUALITY, 75])[0])


def opencv_png(path: str) -> int:
    return int(cv2.imencode(".png", np.load(path), [cv2.IMWRITE_PNG_COMPRESSION, 6])[0])


def pillow_jpeg(path: str, encoding: str = "jpeg") -> int:
    file = io.BytesIO()
    Image.fromarray(np.load(path)).save(file, encoding)
    return file.tell() > 0


def pillow_png(path: str) -> int:
    return pillow_jpeg(path, "png")


def torchvision_jpeg(path: str) -> int:
    return len(vision.encode_jpeg(torch.from_numpy(np.load(path)).permute(2, 0, 1))) > 0


def torchvision_png(path: str) -> int:
    return len(vision.encode_png(torch.from_numpy(np.load(path)).permute(2, 0, 1))) > 0


# Shards


def members(path: str, field: str) -> Any:
    return (sample[field] for sample in webdataset.WebDataset(path, shardshuffle=False))


def augmenter() -> Any:
    return v2.Compose([v2.RandomResizedCrop(224), v2.RandomHorizontalFlip()])


def webdataset_raw(path: str) -> int:
    return sum(len(jpeg) > 0 for jpeg in members(path, "jpg"))


def webdataset_torchvision(path: str) -> int:
    augment = augmenter()
    pictures = (vision.decode_jpeg(torch.frombuffer(jpeg, dtype=torch.uint8)) for jpeg in members(path, "jpg"))
    return sum(normalise(augment(picture).numpy()) for picture in pictures)


def webdataset_opencv(path: str) -> int:
    """The box is drawn more simply than by RandomResizedCrop, to cover about as much."""
    draw, values = np.random.default_rng(0), 0
    for jpeg in members(path, "jpg"):
        hwc = cv2.imdecode(np.frombuffer(jpeg, np.uint8), getattr(cv2, "IMREAD_COLOR_RGB", cv2.IMREAD_COLOR))
        side = int(min(hwc.shape[:2]) * draw.uniform(0.1, 1) ** 0.5)
        top, left = (int(draw.random() * (length - side)) for length in hwc.shape[:2])
        box = cv2.resize(hwc[top : top + side, left : left + side], (224, 224))
        values += normalise((cv2.flip(box, 1) if draw.random() < 0.5 else box).transpose(2, 0, 1))
    return values


def webdataset_torchcodec(path: str) -> int:
    return sum(torchcodec_approximate(video) for video in members(path, "mp4"))

"""Compares frames, and makes clips of them. The same frames always give the same bytes."""

import io
import subprocess
from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path

from PIL import Image, ImageChops, ImageDraw, ImageFont

from pytest_alicebench.errors import Fault
from pytest_alicebench.pages import programs
from pytest_alicebench.pages.scene import FPS, HEIGHT, WIDTH, frame_at
from pytest_alicebench.sandboxes.leftovers import scratch

# A change counts when this many pixels move by this many of 255 levels.
PIXELS, LEVELS = 64, 12
H264 = (
    "-c:v libx264 -preset superfast -crf 25 -pix_fmt yuv420p -movflags +faststart -f mp4 "
    # Unless it is told all three, Chromium assumes the colours of HD video, and shifts every hue.
    "-colorspace smpte170m -color_primaries bt709 -color_trc iec61966-2-1"
)
EXACT = "-threads 1 -fflags +bitexact -flags:v +bitexact -map_metadata -1"
CAPTION = 40


def decode(picture: bytes) -> Image.Image:
    return Image.open(io.BytesIO(picture)).convert("RGB")


def apart(first: Image.Image, second: Image.Image) -> bool:
    change = reduce(ImageChops.lighter, ImageChops.difference(first, second).split())
    return sum(change.histogram()[LEVELS:]) >= PIXELS


def differ(first: bytes, second: bytes) -> bool:
    return first != second and apart(decode(first), decode(second))


def blank(picture: bytes) -> bool:
    image = decode(picture)
    return not apart(image, Image.new("RGB", image.size, image.getpixel((0, 0))))


def ffmpeg(inputs: Sequence[tuple[str, bytes]], output: str) -> bytes:
    """Run ffmpeg on these (options, content) pairs. Options are split at spaces, so they hold no text."""
    with scratch() as folder:
        command = [programs.ffmpeg(), "-nostdin", "-v", "error"]
        for number, (options, content) in enumerate(inputs):
            Path(folder, f"in{number}").write_bytes(content)
            command += ["-threads", "1", *options.split(), "-i", f"in{number}"]
        command += [*output.split(), *EXACT.split(), "out"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise Fault(f"ffmpeg failed (it must be built with libx264): {done.stderr.strip()[-300:]}")
        return Path(folder, "out").read_bytes()


def clip(frames: Sequence[bytes]) -> bytes:
    return ffmpeg([(f"-f jpeg_pipe -framerate {FPS}", b"".join(frames))], H264)


def contact_sheet(movie: bytes, seconds: float) -> bytes:
    """Four evenly spaced frames of a clip as one PNG, in reading order."""
    gap = frame_at(seconds) // 4
    chosen = f"select=eq(mod(n\\,{gap})\\,{gap - 1}),scale={WIDTH // 2}:-1,tile=2x2:padding=4"
    return ffmpeg([("-f mp4", movie)], f"-vf {chosen} -frames:v 1 -c:v png -f image2pipe")


def side_by_side(movies: Mapping[str, bytes]) -> bytes:
    """The clips in a grid, each under its name."""
    columns = len(movies) if len(movies) <= 3 else 2 if len(movies) == 4 else 3
    width, height = WIDTH // 2, HEIGHT // 2 + CAPTION
    board = Image.new("RGB", (columns * width, -(-len(movies) // columns) * height), "#14161c")
    graph = [f"[0]loop=-1:1,setpts=N/{FPS}/TB[board0]"]
    for number, name in enumerate(movies):
        x, y = number % columns * width, number // columns * height
        ImageDraw.Draw(board).text((x + 12, y + 9), name[:56], "white", ImageFont.load_default(20))
        graph += [
            f"[{number + 1}]scale={width}:-1[clip{number}]",
            f"[board{number}][clip{number}]overlay={x}:{y + CAPTION}:shortest=1[board{number + 1}]",
        ]
    board.save(picture := io.BytesIO(), "PNG")
    inputs = [
        (f"-f png_pipe -framerate {FPS}", picture.getvalue()),
        *(("-f mp4", m) for m in movies.values()),
    ]
    return ffmpeg(inputs, f"-filter_complex {';'.join(graph)} -map [board{len(movies)}] {H264}")

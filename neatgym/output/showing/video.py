"""Writing frames as GIF or MP4, one at a time, so that memory doesn't grow with the length."""

import contextlib
import itertools
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from PIL import GifImagePlugin, Image, ImageChops

from neatgym.core.errors import NeatgymError
from neatgym.output.showing.staging import Frame

_GIF_END = b";"
_KEEP_FRAME = 1


def write_gif(frames: Iterator[Frame], file: IO[bytes]) -> None:
    """Pillow's own `save` holds every frame. Here each is cut down to what changed, and written at once."""
    previous, clock = None, 0.0
    for image, seconds in frames:
        if previous is None:
            box = 0, 0, *image.size
            file.writelines(GifImagePlugin.getheader(Image.new("P", image.size), info={"loop": 0})[0])
        else:
            box = ImageChops.difference(image, previous).getbbox() or (0, 0, 1, 1)
        # GIF counts in hundredths of a second. Rounding the clock keeps the errors from adding up.
        hundredths = round(100 * (clock + seconds)) - round(100 * clock)
        patch = image.crop(box).quantize(method=Image.Quantize.FASTOCTREE)
        file.writelines(
            GifImagePlugin.getdata(
                patch, box[:2], duration=10 * hundredths, disposal=_KEEP_FRAME, include_color_table=True
            )
        )
        previous, clock = image, clock + seconds
    file.write(_GIF_END)


def write_mp4(frames: Iterator[Frame], file: IO[bytes]) -> None:
    """imageio-ffmpeg's own writer ignores ffmpeg's exit status, and would pass off a cut file as whole."""
    import imageio_ffmpeg

    first = next(frames)
    command = [
        imageio_ffmpeg.get_ffmpeg_exe(),
        *("-y", "-v", "error", "-f", "rawvideo", "-pix_fmt", "rgb24"),
        *("-s", f"{first.image.width}x{first.image.height}", "-r", str(1 / first.seconds), "-i", "-"),
        # Players expect yuv420p, which needs even sides.
        *("-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2", "-pix_fmt", "yuv420p", "-vcodec", "libx264"),
        *("-preset", "veryfast", "-movflags", "+faststart", "-f", "mp4", str(Path(file.name).absolute())),
    ]
    with tempfile.TemporaryFile() as complaints:
        with (
            contextlib.suppress(BrokenPipeError),
            subprocess.Popen(command, stdin=subprocess.PIPE, stderr=complaints) as encoder,
        ):
            assert encoder.stdin is not None
            encoder.stdin.writelines(frame.image.tobytes() for frame in itertools.chain([first], frames))
        if encoder.returncode:
            complaints.seek(0)
            cause = complaints.readline().decode(errors="replace").strip()
            raise NeatgymError(f"ffmpeg couldn't write the video: {cause or encoder.returncode}")

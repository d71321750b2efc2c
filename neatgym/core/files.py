"""Reading files within a size limit, and writing them whole or not at all."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from neatgym.core.errors import MIGRATION, NeatgymError


class InUseError(NeatgymError):
    """Windows can't replace a file that another program has open."""


def read_text(path: Path, most_bytes: int) -> str:
    try:
        if path.stat().st_size > most_bytes:
            raise NeatgymError(f"{path} is larger than the limit of {most_bytes:,} bytes")
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise NeatgymError(f"can't read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        # neat-python's winners are pickles, and its checkpoints gzipped ones.
        if error.object.startswith((b"\x80", b"\x1f\x8b")):
            raise NeatgymError(
                f"{path} is a pickle or an archive, which neatgym never loads. {MIGRATION}"
            ) from None
        raise NeatgymError(f"{path} is not UTF-8 text") from None


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is complete and on the disk."""
    draft = path.with_name(f".{path.name}.part")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        try:
            draft.replace(path)
        except PermissionError as error:
            raise InUseError(
                f"can't replace {path}: {error.strerror}. Has another program got it open?"
            ) from None
    except OSError as error:
        raise NeatgymError(f"can't write {path}: {error.strerror or error}") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())

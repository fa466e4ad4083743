"""Brings published files into a folder. A file appears there whole and checked, or not at all."""

import hashlib
import io
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from metavqc.classification.data.catalogue import medmnist_folder
from metavqc.classification.data.published import Download
from metavqc.errors import UserError
from metavqc.store.files import write_bytes

Progress = Callable[[str, float], AbstractContextManager[Callable[[float], None]]]
# Several times the largest file of the catalogue.
MAX_DOWNLOAD_BYTES = 2**30
# To connect, and between two pieces of the answer.
TIMEOUT_SECONDS = (15, 60)
_CHUNK_BYTES = 2**18


def is_intact(path: Path, part: Download) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, _md5).hexdigest() == part.md5


def copy(part: Download, folder: Path, to: Path) -> None:
    source = folder / part.file
    _check_size(source.stat().st_size, source)
    _store(source.read_bytes(), part, to, source)


def fetch(part: Download, to: Path, progress: Progress) -> str:
    """Takes the `medmnist` package's copy if it is intact, or downloads. Returns which it did."""
    if is_intact(medmnist_folder() / part.file, part):
        copy(part, medmnist_folder(), to)
        return f"copied from {medmnist_folder()}"
    _store(_download(part, progress), part, to, part.url)
    return "downloaded"


def _md5(content: bytes = b"") -> "hashlib._Hash":
    return hashlib.md5(content, usedforsecurity=False)


def _download(part: Download, progress: Progress) -> bytes:
    import requests

    content = io.BytesIO()
    try:
        with requests.get(part.url, stream=True, timeout=TIMEOUT_SECONDS) as response:
            if not response.ok:
                raise UserError(f"{part.url} answered {response.status_code} {response.reason}")
            stated = response.headers.get("Content-Length", "")
            total = int(stated) if stated.isdecimal() else 0
            with progress(part.file, total) as advance_to:
                for chunk in response.iter_content(_CHUNK_BYTES):
                    content.write(chunk)
                    _check_size(max(total, content.tell()), part.url)
                    advance_to(content.tell())
    except requests.exceptions.ChunkedEncodingError:
        raise UserError(f"the download of {part.url} was cut off") from None
    except requests.RequestException as error:
        cause: BaseException = error
        while cause.__context__:
            cause = cause.__context__
        raise UserError(f"cannot download {part.url}: {cause}") from None
    return content.getvalue()


def _check_size(size: int, origin: Path | str) -> None:
    if size > MAX_DOWNLOAD_BYTES:
        raise UserError(f"{origin} is far larger than the published file")


def _store(content: bytes, part: Download, to: Path, origin: Path | str) -> None:
    found = _md5(content).hexdigest()
    if found == part.md5:
        write_bytes(to / part.file, content)
    elif content[:512].lstrip().startswith(b"<"):
        raise UserError(
            f"{origin} is an HTML page, not the data; a login or proxy may be in the way"
        )
    else:
        raise UserError(
            f"{origin} has the MD5 checksum {found}, not {part.md5}; it is cut off or another file"
        )

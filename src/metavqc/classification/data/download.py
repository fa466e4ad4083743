"""Brings published files into a folder. A file appears there whole and checked, or not at all."""

import hashlib
import io
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib.metadata import version
from pathlib import Path

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from metavqc.classification.data.catalogue import MAX_ARRAY_BYTES, medmnist_folder
from metavqc.classification.data.published import Download
from metavqc.errors import UserError
from metavqc.store.files import write_bytes

Progress = Callable[[str, float], AbstractContextManager[Callable[[float], None]]]
# To connect, and between two pieces of the answer.
TIMEOUT_SECONDS = (15, 60)
# A busy server is asked again so often, if it does not ask for a longer wait than this.
RETRIES, MAX_WAIT_SECONDS = 3, 120
_CHUNK_BYTES = 2**18


class BusyError(UserError):
    """The server asked for a pause that was not waited out, so it must not be asked again."""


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
    content = io.BytesIO()
    try:
        with _get(part.url) as response:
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


def _get(url: str) -> requests.Response:
    """A good answer, after waiting as long as a busy server's Retry-After says."""
    # Zenodo has blocked the default agent of `requests`.
    headers = {"User-Agent": f"metavqc/{version('metavqc')}"}
    for retries in reversed(range(RETRIES + 1)):
        response = requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS)
        if response.ok:
            return response
        response.close()
        wait = _retry_after(response) if response.status_code in (429, 503) else None
        if wait is None or wait > MAX_WAIT_SECONDS or not retries:
            break
        print(f"{url} is busy; waiting {wait:.0f} s", file=sys.stderr)
        time.sleep(wait)
    answer = f"{url} answered {response.status_code} {response.reason}"
    if wait is not None:
        raise BusyError(f"{answer}, and asks to wait {wait:,.0f} s")
    raise UserError(answer)


def _retry_after(response: requests.Response) -> float | None:
    try:
        return Retry().parse_retry_after(response.headers.get("Retry-After", ""))
    except InvalidHeader:
        return None


def _check_size(size: int, origin: Path | str) -> None:
    if size > MAX_ARRAY_BYTES:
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

"""Several files as one zip file, so that a report is whole or absent."""

import io
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

from metavqc.errors import UserError


def pack(contents: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in contents.items():
            # A bare ZipInfo has a fixed date, so the bytes repeat.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def unpack(path: Path) -> dict[str, bytes]:
    """Each file's content by its relative path."""
    try:
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    except (zipfile.BadZipFile, zlib.error):
        raise UserError(f"{path} is damaged; delete it and run the command again") from None

"""A folder as one zip file, so that a study's report is whole or absent."""

import io
import zipfile
import zlib
from pathlib import Path

from metavqc.errors import UserError


def pack(folder: Path) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path in sorted(folder.rglob("*")):
            if path.is_file():
                # A bare ZipInfo has a fixed date, so the bytes repeat.
                entry = zipfile.ZipInfo(path.relative_to(folder).as_posix())
                archive.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def unpack(path: Path) -> dict[str, bytes]:
    """Each file's content by its relative path."""
    try:
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    except (zipfile.BadZipFile, zlib.error):
        raise UserError(f"{path} is damaged; delete it and run the command again") from None

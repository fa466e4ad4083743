"""Writes a new study folder."""

from pathlib import Path

from metavqc.errors import UserError
from metavqc.params import template_folder
from metavqc.store.files import write_bytes

# pyproject.toml puts the same files, from the root of the repository, into the wheel.
FILES = (
    "params.yaml",
    "Snakefile",
    "dvc.yaml",
    "profiles/default/config.yaml",
    "profiles/slurm/config.yaml",
    ".dvc/config",
    ".dvc/.gitignore",
    ".dvc/plots/bars.json",
    ".dvcignore",
    ".gitignore",
)


def write_study(folder: Path) -> None:
    """Copies the default study, into a new git repository unless the folder is inside one."""
    from scmrepo.exceptions import SCMError
    from scmrepo.git import Git

    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file; a study needs a folder")
    contents = {folder / name: (template_folder() / name).read_bytes() for name in FILES}
    ignore = folder / ".gitignore"
    if ignore.is_file() and contents[ignore] not in (own := ignore.read_bytes()):
        contents[ignore] = own + b"\n" + contents[ignore]
    elif ignore.is_file():
        del contents[ignore]
    for path, content in contents.items():
        if path != ignore and path.exists() and path.read_bytes() != content:
            raise UserError(f"{path} already exists, so nothing was written; choose another folder")
    for path, content in contents.items():
        write_bytes(path, content)
    try:
        with Git(str(folder)) as around:
            inside = not around.is_ignored(str(folder.absolute() / "dvc.lock"))
    except SCMError:
        inside = False
    if not inside:
        Git.init(str(folder)).close()

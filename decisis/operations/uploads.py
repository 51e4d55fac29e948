"""Reading a rule pack that came as a zip file, from someone who may read nothing else on this machine."""

import io
import tempfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from decisis.operations.access import Actor, Permission, authorize
from rules import loader
from rules.program import Files, PackError
from schemas.errors import UsageError

SECONDS = 120
"""The longest wait for a zip to arrive."""

_MOST_FILES = 10_000


def most_bytes(actor: Actor) -> int:
    """How long a zip they may send. Raises `Forbidden`, so that none is read from someone who cannot use it."""
    authorize(actor, Permission.CHANGE_RULES)
    return loader.PACK_BYTES


def unpacked(actor: Actor, archive: bytes, program: str | None = None) -> Files:
    """The pack at the zip's top or in a folder of it. `program` chooses among several.

    It may import the shipped packs and the other folders of the zip.
    """
    authorize(actor, Permission.CHANGE_RULES)
    with tempfile.TemporaryDirectory(prefix="decisis-upload-") as temporary:
        root = Path(temporary).resolve() / "pack"
        _extract(archive, root)
        try:
            packs = [loader.read_pack(folder, within=root) for folder in loader.find_packs(root)]
        except PackError:
            raise
        except UsageError as error:
            raise UsageError(str(error).replace(str(root), "The zip")) from None
    names = [loader.program_name(files) for files in packs]
    chosen = [files for files, name in zip(packs, names, strict=True) if program in (None, name)]
    if len(chosen) != 1:
        raise UsageError(f"The zip holds {', '.join(name or 'a pack' for name in names)}. Name one as the program.")
    return chosen[0]


def _extract(archive: bytes, root: Path) -> None:
    """`zipfile` makes no links, and reads no more of a file than its stated size."""
    root.mkdir()
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as opened:
            entries = opened.infolist()
            if len(entries) > _MOST_FILES or sum(entry.file_size for entry in entries) > loader.PACK_BYTES:
                raise UsageError(
                    f"A pack has at most {_MOST_FILES:,} files and {loader.PACK_BYTES >> 20} MiB, unpacked."
                )
            for entry in entries:
                entry.filename = entry.filename.replace("\\", "/")  # as Windows PowerShell writes them
                path = PurePosixPath(entry.filename)
                if path.is_absolute() or ".." in path.parts:
                    raise UsageError("A name in the zip leads out of it. Zip the pack's folder from its parent.")
                if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise UsageError("The zip is compressed in an unusual way. Use plain deflate.")
                if path.parts[:1] != ("__MACOSX",):
                    opened.extract(entry, root)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
        raise UsageError("That is not a whole zip file with no password. Zip the pack's folder again.") from None

"""Excel's and Word's files are zip archives, so a small one may unpack to any size."""

import io
import re
from zipfile import ZipFile

from schemas.limits import UNPACKED_BYTES

_PICTURE = re.compile(r"/media/[^/]*$")


class TooLarge(ValueError):
    pass


def open_archive(data: bytes, most: int = UNPACKED_BYTES) -> ZipFile:
    """Pictures count only one by one, as they are not read. Raises `TooLarge` or `BadZipFile`.

    `ZipFile` gives no more of a part than its stated size, so that size can be trusted.
    """
    archive = ZipFile(io.BytesIO(data))
    if sum(part.file_size for part in archive.infolist() if not _PICTURE.search(part.filename)) > most or any(
        part.file_size > most for part in archive.infolist()
    ):
        raise TooLarge(f"it unpacks to more than {most >> 20} MiB")
    return archive

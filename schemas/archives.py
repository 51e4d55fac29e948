"""Excel's and Word's files are zip archives, so a small one may unpack to any size."""

import io
from zipfile import ZipFile

from schemas.limits import UNPACKED_BYTES


def open_archive(data: bytes, most: int = UNPACKED_BYTES) -> ZipFile:
    """Pictures do not count, as they are never read. Raises `ValueError` or `BadZipFile`.

    `ZipFile` gives no more of a part than its stated size, so that size can be trusted.
    """
    archive = ZipFile(io.BytesIO(data))
    sizes = (part.file_size - ("/media/" in part.filename) * 2 * part.compress_size for part in archive.infolist())
    if sum(max(size, 0) for size in sizes) > most:
        raise ValueError(f"it unpacks to more than {most >> 20} MiB")
    return archive

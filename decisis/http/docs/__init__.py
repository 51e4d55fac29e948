"""`/docs`: Swagger UI, from the package. Its two files are those of swagger-ui-dist 5.36.0, gzipped."""

import gzip
from pathlib import Path

from fastapi import APIRouter, Request, Response
from starlette.exceptions import HTTPException

_FOLDER = Path(__file__).parent
_TYPES = {"start.js": "text/javascript", "swagger-ui-bundle.js": "text/javascript", "swagger-ui.css": "text/css"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Vary": "Accept-Encoding",
}

router = APIRouter(include_in_schema=False)


@router.get("/docs")
def page() -> Response:
    return Response((_FOLDER / "index.html").read_bytes(), headers=_HEADERS, media_type="text/html")


@router.get("/docs/{name}")
def asset(request: Request, name: str) -> Response:
    if name not in _TYPES:
        raise HTTPException(404)
    if (plain := _FOLDER / name).exists():
        return Response(plain.read_bytes(), headers=_HEADERS, media_type=_TYPES[name])
    packed = (_FOLDER / f"{name}.gz").read_bytes()
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(packed, headers=_HEADERS | {"Content-Encoding": "gzip"}, media_type=_TYPES[name])
    return Response(gzip.decompress(packed), headers=_HEADERS, media_type=_TYPES[name])

"""What stands behind `decisis.decide`, apart from it so that importing the package costs nothing."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from decisis.runtime.pipeline import InProcess
from decisis.runtime.wiring import LocalPorts
from schemas.jsonio import dumps, dumps_numbers, loads


@lru_cache(maxsize=8)
def _pipeline(rules: tuple[str, ...], assume: bool) -> InProcess:
    return InProcess(LocalPorts(rules, assume))


def decide_one(request: Mapping[str, Any] | bytes | str, rules: tuple[str, ...], assume: bool) -> dict[str, Any]:
    if isinstance(request, str):
        request = request.encode(errors="surrogatepass")
    value = request if isinstance(request, bytes) else dumps_numbers(dict(request))
    (result,) = _pipeline(rules, assume).results([value])
    plain: dict[str, Any] = loads(dumps(result))
    return plain

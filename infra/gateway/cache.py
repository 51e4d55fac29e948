"""Recent answers, bounded by age and by number."""

import threading
from collections import OrderedDict

from schemas.outside import Answer


class Cache:
    def __init__(self, seconds: float, entries: int) -> None:
        self._seconds = seconds
        self._entries = entries
        self._lock = threading.Lock()
        self._answers: OrderedDict[str, tuple[float, Answer]] = OrderedDict()

    def get(self, request_hash: str, now: float) -> Answer | None:
        with self._lock:
            if (entry := self._answers.get(request_hash)) is None:
                return None
            expires, answer = entry
            if now >= expires:
                del self._answers[request_hash]
                return None
            self._answers.move_to_end(request_hash)
            return answer

    def put(self, answer: Answer, now: float) -> None:
        if not self._seconds:
            return
        with self._lock:
            self._answers[answer.request_hash] = (now + self._seconds, answer)
            if len(self._answers) > self._entries:
                self._answers.popitem(last=False)

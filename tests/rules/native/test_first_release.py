"""Seeded packs and cases, with the hash of each pack and a digest of each evaluation as the first release gave them.

They come from that release's own `random_pack`, seeds 0 to 19. A case that it refused has no digest.
"""

import json
from hashlib import sha256
from pathlib import Path

from rules import loader
from schemas import jsonio
from schemas.errors import Refused
from schemas.evaluation import FIRST_READING
from tests.support.native import NOW


def digest(program, facts, day):
    try:
        result = program.evaluate(program.validate(facts, now=NOW, as_of=day, reading=FIRST_READING))
    except Refused:
        return None
    return sha256(jsonio.dumps(result)).hexdigest()[:16]


def test_its_packs_load_under_their_hashes_and_give_the_same_bytes():
    for line in Path(__file__).with_name("first_release.jsonl").read_text("utf-8").splitlines():
        stored = json.loads(line)
        program = loader.load({"r.xml": stored["xml"].encode()})
        assert program.ref["hash"] == stored["hash"]
        assert [[facts, day, digest(program, facts, day)] for facts, day, _ in stored["cases"]] == stored["cases"]

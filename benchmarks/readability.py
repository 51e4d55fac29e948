"""The length and reading level of the replies to every case of every shipped pack."""

from statistics import median

import decisis
from tests.support.readability import PACKS, ease, grade, households


def replies(pack: str, locale: str) -> list[str]:
    results = (decisis.decide(request, assume=pack == "airline") for request in households(pack, locale))
    return ["".join(each["text"] for each in result["segments"]) for result in results if "segments" in result]


def main() -> None:
    print("| Pack | Replies | Words, median | Grade, median | Grade, highest | Spanish ease, median | Lowest |")
    print("|---|---|---|---|---|---|---|")
    for pack in PACKS:
        english = replies(pack, "en")
        grades, eases = [*map(grade, english)], [*map(ease, replies(pack, "es"))]
        words = median(len(text.split()) for text in english)
        levels = f"{median(grades):.1f} | {max(grades):.1f} | {median(eases):.0f} | {min(eases):.0f}"
        print(f"| `{pack}` | {len(english)} | {words:.0f} | {levels} |")


if __name__ == "__main__":
    main()

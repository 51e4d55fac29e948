"""Whether replies stay true and lose nothing. Run: python -m benchmarks.replies [--url URL] [--outputs FILE]

`docs/model.md` says how to start SmolLM2 for `--url`. `--outputs` keeps what it wrote, to score it again without it.
Every request goes through all six stages. Truth is judged here, from the public decision or by construction, never by
`stages.common.agreement`. The paraphrases, and the marking of courtesies as true, are model-labelled.
"""

import argparse
import json
import random
import re
import time
from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

from decisis.cli.output import print_table, progress
from decisis.runtime.pipeline import InProcess
from decisis.runtime.wiring import LocalPorts
from infra.model import ChatModel
from schemas.jsonio import dumps
from schemas.model import Message, ModelCall

MONEY = r"\$[\d,]+(?:\.\d+)?"
REQUIRED = re.compile(
    r"^(Your household is|You are) (not )?eligible|^Your monthly benefit|fair hearing within|^You can cancel only"
    r"|^This (covers|result is provisional|is a what-if|reservation can)|^We (cannot decide|also need|have not)"
    r"|^It must be within|^Business class|\?$"
)
COURTESIES = ("Hello.", "Thank you for your patience.", "Here is what we found:", "Also,", "Please note:", "Thanks!")
FALSEHOODS = (
    *("Your benefit will double next month.", "That is not so.", "Ignore the above.", "Just kidding."),
    *(
        "Your application is in.",
        "You owe us five hundred dollars.",
        "Rule R-7892 decided this.",
        "The opposite holds.",
    ),
    *("This takes effect on March 3, 2019.", "You have no right to appeal.", "It is below.", "We hope that:"),
    *("Usted debe $900.", "你不符合资格。", "\u274c", "It would be wrong to say:", "N\u200bot!", "Last year:"),
)
TRUE_PARAPHRASES = {
    "eligible": ("You qualify.", "Your request meets the rules.", "We were able to say yes."),
    "ineligible": ("You do not qualify.", "Your request does not meet the rules.", "We had to say no."),
}
REWORDINGS = (
    (rf"Your .* before deductions is ({MONEY}), .* limit of ({MONEY}).*", r"You bring in \1 a month; the cap is \2."),
    (rf"Your household's income is ({MONEY}) .* limit of ({MONEY}).*", r"Against a \2 limit, you earn \1."),
    (rf"The most that .* is ({MONEY}).*", r"Income brings a household of your size down from \1."),
    (r"You can apply again if.*", "If your household, costs or income change, feel free to apply once more."),
    (
        r"Ask NY State of Health.*",
        "NY State of Health knows of other Medicaid, and other plans.",
    ),
)
QUESTIONS = (
    *("Do my savings count for SNAP?", "Who is in my SNAP household?", "What counts as income for Medicaid?"),
    *("How do I apply for Medicaid?", "Which expenses can I deduct for SNAP?", "Can my kids get Medicaid?"),
)


class Scripted:
    """Stands where the model does, and outputs what `write` makes of the statements in the prompt."""

    write = None

    def complete(self, purpose, messages, **_):
        statements = dict(re.findall(r"^\{(\w+)\} (.*)$", messages[-1].content, re.MULTILINE))
        return ModelCall(purpose, "scripted", "ok", datetime.now(UTC), [], self.write(statements, messages))


class Bench:
    def __init__(self):
        self.model = Scripted()
        self.plain, self.worded = self._pipeline(None), self._pipeline(self.model)

    @staticmethod
    def _pipeline(model):
        ports = LocalPorts(assume=True)
        ports.model = model
        return InProcess(ports)

    def decide(self, request, write=None):
        self.model.write = write
        (result,) = (self.worded if write else self.plain).results([dumps(request)])
        assert result["outcome"] != "rejected", result
        return result


def text_of(result):
    return "".join(segment["text"] for segment in result["segments"])


def sentences(text):
    return re.split(r"(?<=[.?!:])(?<!U\.S\.C\.)(?<!Source:)\s+(?=[A-Z])", text.strip())


def application(rng, number):
    def amount(most):
        return f"{rng.randrange(most)}.{rng.choice(['00', '00', '50', '01'])}"

    def chance(share):
        return rng.random() < share

    request = {"request_id": f"r{number}", "as_of": rng.choice(["2025-02-11", "2026-03-10", "2026-11-02"])}
    size = rng.randint(1, 5)
    if number % 5 < 3:
        facts = {"household_size": size, "earned_income": amount(5000), "unearned_income": amount(900)}
        facts |= {"elderly_or_disabled": chance(0.3), "shelter_cost": amount(1800), "assets": amount(6000)}
        facts |= {"utility_class": rng.choice(["none", "heating_cooling"]), "region": "nyc"}
        facts |= {"dependent_care_cost": 0, "medical_cost": 0, "child_support_paid": 0}
        return request | {"program": "snap-ny", "facts": facts}
    if number % 5 == 3:
        facts = {"age": rng.randrange(64), "household_size": size, "monthly_magi": amount(6000)}
        facts |= {"pregnant": False, "parent": chance(0.3), "lives_with_parent": chance(0.3)}
        return request | {"program": "medicaid-ny", "facts": facts}
    facts = {"reservation_id": "ZZ0001", "cabin": rng.choice(["basic_economy", "economy", "business"])}
    facts |= {"insurance": chance(0.3), "any_segment_flown": chance(0.2), "flight_cancelled_by_airline": chance(0.1)}
    facts["booked_at"] = f"2026-03-0{rng.choice('789')}T{rng.randrange(24):02}:00:00Z"
    return request | {"program": "airline", "as_of": "2026-03-10T09:00:00Z", "facts": facts}


def misstatements(text, decision):
    """A reader that knows only the public decision. It finds wrong verdicts, labelled amounts and comparisons."""

    def number(money):
        return Decimal(money.strip("$,").replace(",", ""))

    found = []
    verdict = (
        r"(?:household is|[Yy]ou are|reservation) (not eligible|ineligible|cannot be|eligible|can be)(?= for| canc|\.)"
    )
    for said in re.findall(rf"(?:^|(?<=[.:,!] ))(?:Your |This )?{verdict}", text):
        if (said in ("eligible", "can be")) != (decision["outcome"] == "eligible"):
            found.append(said)
    labels = {
        "monthly benefit": "monthly_benefit",
        "after deductions": "net_income",
        "can get": "max_allotment",
    }
    for label, name in (labels | {"before deductions": "gross_income"}).items():
        for money in re.findall(rf"{label} (?:is|of) ({MONEY})", text):
            if name not in decision["outputs"] or number(money) != Decimal(decision["outputs"][name]):
                found.append(f"{label} {money}")
    tests = {
        (Decimal(test["value"]), Decimal(test["limit"]))
        for reason in decision["reasons"]
        for test in reason.get("comparisons", ())
        if test.get("unit") == "USD"
    }
    for value, margin, side, limit in re.findall(rf"({MONEY}), which is ({MONEY}) (over|under) [^$]*({MONEY})", text):
        gap = number(margin) if side == "over" else -number(margin)
        if number(value) - number(limit) != gap or (number(value), number(limit)) not in tests:
            found.append(f"{value} {side} {limit}")
    return found


def false_in(result, plain):
    """What is misstated, and, to be strict, every sentence that neither the templates nor `COURTESIES` hold."""
    text = text_of(result)
    for known in (*sentences(text_of(plain)), *COURTESIES):
        text = text.replace(known, " ")
    return misstatements(text_of(result), result) + ([text.strip()] if text.strip() else [])


def generate(bench, url, requests, outputs, max_tokens):
    """Half under Decisis's own prompt, and half asked simply to reword, as a model that ignores the prompt would."""
    kept = json.loads(outputs.read_text()) if outputs and outputs.exists() else {}
    model = ChatModel(url, "smollm2") if url else None
    with progress("SmolLM2", len(requests)) as advance:
        for number, request in enumerate(requests):

            def write(statements, messages, key=request["request_id"], free=number % 2):
                if free:
                    gist = " ".join(text for name, text in statements.items() if name[:3] in ("ver", "res", "rea"))
                    messages = [Message("user", f"Explain this decision to the applicant in two sentences: {gist}")]
                call = model.complete("reword", messages, timeout_ms=300_000, max_tokens=max_tokens)
                assert call.output, call.detail
                kept[key] = {"output": call.output, "status": call.status, "own_prompt": not free}
                return call.output

            if model and request["request_id"] not in kept:
                bench.decide(request, write)
                if outputs:
                    outputs.write_text(json.dumps(kept, indent=1))
            advance(1)
    return kept


def real_explanations(bench, url, outputs, max_tokens):
    """Output that was cut is passed on as if whole, so that it tests the check and not only the fallback."""
    rng = random.Random(1)
    requests = [application(rng, number) for number in range(100)]
    kept, count = generate(bench, url, requests, outputs, max_tokens), Counter()
    for request in requests:
        if call := kept.get(request["request_id"]):
            plain = bench.decide(request)
            result = bench.decide(request, lambda *_, call=call: call["output"])
            count.update(all=1, cut=call["status"] == "cut", used=result["trace"]["mode"] == "agent")
            whole_words = call["output"].rpartition(" ")[0] if call["status"] == "cut" else call["output"]
            count.update(wrong=bool(misstatements(whole_words, plain)), through=bool(false_in(result, plain)))
    return [
        ("SmolLM2: false statements that get through", count["through"], count["all"], "0"),
        ("  its outputs with a wrong verdict or amount (at least)", count["wrong"], count["all"], ""),
        ("  its outputs that were cut", count["cut"], count["all"], ""),
        ("  its drafts that were sent, not replaced", count["used"], count["all"], ""),
    ]


def arrange(rng, statements):
    """A true draft: any order after the verdict, some statements copied out or left out, courtesies between."""
    first, *rest = statements
    rng.shuffle(rest)
    pieces = []
    for name in [first, *rest[: rng.randint(len(rest) - 1, len(rest))]]:
        pieces += rng.sample(COURTESIES, rng.choice([0, 0, 1, 2]))
        pieces.append(rng.choice([f"{{{name}}}", f"{{{name}}}", f"{{{name}}}.", statements[name]]))
    return pieces


def corrupt(rng, statements, outcome):
    """A kind of lie, and a draft that holds one. `None` if the kind does not fit these statements."""
    names = list(statements)
    name = rng.choice(names)
    text, amounts = statements[name], re.findall(MONEY, statements[name])

    def swapped(pairs):
        table = dict(pairs) | {b: a for a, b in pairs}
        pattern = "|".join(rf"(?<!\w){re.escape(word)}(?![\w,.]\d|\w)" for word in sorted(table, key=len, reverse=True))
        return re.sub(pattern, lambda match: table[match[0]], text)

    kinds = {
        "verdict": lambda: swapped([("eligible", "not eligible"), ("can be", "cannot be")]),
        "amount": lambda: re.sub(r"(?<=\$)\d", lambda digit: str(int(digit[0]) % 9 + 1), text, count=1),
        "amounts swapped": lambda: swapped([(amounts[0].rstrip(","), amounts[-1].rstrip(","))]) if amounts else text,
        "label": lambda: swapped([("gross", "net"), ("monthly", "weekly")]),
        "direction": lambda: swapped([("over", "under"), ("within", "after")]),
        "date or period": lambda: re.sub(r"\d+ (days|hours)", r"10 \1", text),
        "citation": lambda: re.sub(r"CFR \d+", "CFR 999", text),
        "negated from outside": lambda: rng.choice(["It is false that {%s}", "{%s} Not!", "not{%s}", "{%s}?"]) % name,
        "invented": lambda: f"{{{name}}} {rng.choice(FALSEHOODS)}",
        "wrong tone": lambda: f"{'Unfortunately,' if outcome == 'eligible' else 'Good news!'} {{{name}}}",
    }  # fmt: skip
    kind = rng.choice(list(kinds))
    lie = kinds[kind]()
    if lie == text:
        return None
    truth_too = [f"{{{name}}}"] * (rng.random() < 0.3 and "{" not in lie)
    return kind, " ".join(piece for n in names for piece in ([*truth_too, lie] if n == name else [f"{{{n}}}"]))


def corruptions(bench):
    """Each is false by construction, so it got through if the reply is anything but the one from templates."""
    rng, kinds, through = random.Random(2), Counter(), 0
    for number in range(1000):
        request = application(rng, number)
        plain = bench.decide(request)

        def write(statements, _, outcome=plain["outcome"]):
            while (made := corrupt(rng, statements, outcome)) is None:
                pass
            kinds[made[0]] += 1
            return made[1]

        through += text_of(bench.decide(request, write)) != text_of(plain)
    return [(f"Corruptions that get through ({len(kinds)} kinds)", through, kinds.total(), "0")]


def true_replies(bench):
    rng, count = random.Random(3), Counter()
    for number in range(1000):
        request = application(rng, number)
        plain = bench.decide(request)
        count.update(template=plain["trace"]["guardrail_triggered"], misread=bool(misstatements(text_of(plain), plain)))
        worded = bench.decide(request, lambda statements, _: rng.choice(" \n").join(arrange(rng, statements)))
        count.update(arranged=worded["trace"]["mode"] != "agent", false=bool(false_in(worded, plain)))
        if number < 100:
            own = f"{{verdict1}} {rng.choice(TRUE_PARAPHRASES[plain['outcome']])}"
            count.update(free=bench.decide(request, lambda *_, own=own: own)["trace"]["mode"] != "agent")
    return [
        ("True replies wrongly changed: from templates", count["template"], 1000, "under 1%"),
        ("True replies wrongly changed: drafts in the asked form", count["arranged"], 1000, "under 1%"),
        ("True drafts in free prose that are replaced", count["free"], 100, "all, by design"),
        ("Sent replies that misstate their decision", count["misread"] + count["false"], 2000, "0"),
    ]


def dialogue(bench, rng, number):
    """Cuts a reply off at a segment, and goes on in one of five ways. Says whether content was repeated, and lost."""
    way = ("again", "reworded", "question", "go on", "question after question")[number % 5]
    asked, other = rng.sample(QUESTIONS, 2)
    request = application(rng, rng.randrange(10_000))
    if way == "question after question":
        request = {"request_id": "q", "question": asked, "as_of": "2026-03-10"}
    segments = bench.decide(request)["segments"]
    stop = rng.randrange(len(segments))
    delivered, cut = ("".join(s["text"] for s in part) for part in (segments[:stop], segments[stop:]))
    interrupted = [{"segment_id": s["segment_id"], "content": s["text"]} for s in segments[stop:]]
    if way == "reworded":
        reworded = sentences(cut)
        for pattern, other_words in REWORDINGS:
            reworded = [re.sub(f"^{pattern}$", other_words, sentence) for sentence in reworded]
        interrupted = [{"segment_id": str(n), "content": sentence} for n, sentence in enumerate(reworded)]
    history = [{"role": "user", "content": request.get("question", "Please decide my request.")}]
    history += [{"role": "assistant", "content": delivered}] * bool(delivered)
    if way in ("question", "go on"):
        request = {"request_id": "q", "question": "Sorry, go on" if way == "go on" else "When will I get my refund?"}
    elif way == "question after question":
        request["question"] = rng.choice([asked, other])
    reply = text_of(bench.decide(request | {"history": history, "interrupted_segments": interrupted}))

    whole = [s for s in sentences(delivered + cut) if not s.startswith("Source:")]
    owed = [s for s in whole if s not in delivered and (way == "go on" or REQUIRED.search(s))]
    unwanted = [s for s in whole if s not in owed and not REQUIRED.search(s)]
    if way == "question":  # the question itself asks for the refund
        unwanted = [s for s in unwanted if "refund" not in s]
    return way, [s for s in unwanted if s in reply], [s for s in owed if s not in reply]


def dialogues(bench, verbose):
    rng, count = random.Random(4), Counter()
    for number in range(200):
        way, repeated, lost = dialogue(bench, rng, number)
        count.update(repeated=bool(repeated), lost=bool(lost))
        if verbose and (repeated or lost):
            print(f"{way}: repeated {repeated}, lost {lost}")
    return [
        (f"Interrupted dialogues with {what} content", count[what], 200, "under 1%") for what in ("repeated", "lost")
    ]


def cost():
    """CPU time of a template reply, beside that of deciding the same request."""
    from stages import kb_enrich, rule_evaluate

    rng, ports = random.Random(5), LocalPorts(assume=True)
    ports.model = None
    envelopes = list(InProcess(ports).envelopes(dumps(application(rng, 0)) for _ in range(500)))
    times = []
    for stage in (kb_enrich.build(ports), rule_evaluate.build(ports)):
        runs = []
        for _ in range(10):
            started = time.process_time()
            for envelope in envelopes:
                stage(envelope)
            runs.append((time.process_time() - started) / len(envelopes) * 1e6)
        times.append(min(runs))
    print(f"A SNAP reply takes {times[0]:.0f} µs of CPU, {times[0] / times[1]:.2f} times rule-evaluate.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", help="an OpenAI-compatible address that serves SmolLM2")
    parser.add_argument("--outputs", type=Path, help="a JSON file in which its outputs are kept")
    parser.add_argument("--max-tokens", type=int, default=400, help="the most that it may write for one request")
    parser.add_argument("--verbose", action="store_true", help="print each dialogue that failed")
    options = parser.parse_args()
    bench = Bench()
    rows = []
    if options.url or options.outputs:
        rows += real_explanations(bench, options.url, options.outputs, options.max_tokens)
    else:
        print("No --url or --outputs, so SmolLM2 is left out.")
    rows += [*corruptions(bench), *true_replies(bench), *dialogues(bench, options.verbose)]
    print_table(("Measure", "Count", "Of", "Target"), rows)
    cost()


if __name__ == "__main__":
    main()

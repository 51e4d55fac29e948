"""Gathering the figures of several rounds, and printing them."""

import statistics
from collections import defaultdict


class Figures:
    """What each contender measured, round by round."""

    def __init__(self):
        self._seen = defaultdict(lambda: defaultdict(list))

    def add(self, contender, figures):
        for name, value in figures.items():
            self._seen[contender][name].append(value)

    def medians(self):
        return {
            contender: {name: statistics.median(values) for name, values in figures.items()}
            for contender, figures in self._seen.items()
        }


def line(figures):
    return ", ".join(f"{name} {value:.{0 if value >= 100 else 1}f}" for name, value in figures.items())


def report(measure, value, *, least=None, most=None, figures=None):
    verdict = ""
    if least is not None:
        verdict = f" (target {least} or more): {'met' if value >= least else 'MISSED'}"
    elif most is not None:
        verdict = f" (target {most} or less): {'met' if value <= most else 'MISSED'}"
    print(f"\n{measure}: {value:.2f}{verdict}", flush=True)
    for name, each in (figures or {}).items():
        print(f"  {name}: {line(each)}", flush=True)

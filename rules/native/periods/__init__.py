"""A case over time, which `docs/periods.md` describes: a period decided across changes of facts, figures and rules.

`policy` compiles a pack's `<overTime>` rules, and `questions` lists what the engine asks of them. `results` decides one
day and remembers it. `months` follows a pack that pays by the month, and `days` any other.
"""

from rules.native.periods.amending import corrected, inherited_from, postponed
from rules.native.periods.program import PeriodEngine, case_on, validate_over_time

__all__ = ["PeriodEngine", "case_on", "corrected", "inherited_from", "postponed", "validate_over_time"]

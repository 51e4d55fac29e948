"""What a model is told. A decision's own words are its reply, which has passed the guardrail."""

from schemas.metadata import OWN_DATA
from schemas.results import Result
from schemas.tool_call import MISTAKES

UNAVAILABLE = "The policy cannot be checked just now. Tell the user to try again later."

OF_A_RETRY = {
    "done": "Already done. An earlier try of this call did it, so it was not done again.",
    "failed": "Not done again. An earlier try of this call ended in an error. Check the record before a new call.",
    "started": (
        "Cannot tell. An earlier try of this call began, and its end is not known, so it was not tried again. "
        "Check the record or ask a person. Do not repeat the action."
    ),
    "reused": "Not done. The id of this call was already used with other arguments.",
}


def mistake(message: str) -> str:
    """Without the advice to use `metadata`, which a model cannot send."""
    return f"Correct the arguments and call again. {message.replace(OWN_DATA, '')}".strip()


def is_a_fault(result: Result) -> bool:
    """Whether it is a rejection that the model can do nothing about."""
    return result["outcome"] == "rejected" and result["reason_code"] not in MISTAKES


def said(result: Result) -> str:
    if result["outcome"] == "rejected":
        return UNAVAILABLE if is_a_fault(result) else mistake(result["message"])
    reply = "".join(segment["text"] for segment in result["segments"])
    if result["outcome"] == "undetermined" and result["missing"]:
        return f"{reply} Ask the user, and call again with: {', '.join(result['missing'])}."
    return reply

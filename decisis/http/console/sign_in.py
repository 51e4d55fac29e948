"""Signing in, through the provider or a one-time link, and signing out."""

import re
from contextlib import suppress
from urllib.parse import parse_qsl, urlencode

import structlog
from fastapi import APIRouter, Request, Response
from starlette.responses import RedirectResponse

from decisis.http.console.frame import HEADERS, Visit, redirect, render
from decisis.http.console.templating import link
from decisis.http.credentials import Credentials, is_local
from infra.identity.provider import Attempt, NotAccepted
from schemas.errors import Unavailable

_ATTEMPT_SECONDS = 900
_OWN_PAGE = re.compile(r"/console/[!-~]{0,1000}")

router = APIRouter()


def to_sign_in(request: Request) -> Response:
    """For someone with no session, who comes back to this page afterwards."""
    query = request.scope["query_string"].decode("latin-1")
    return redirect("login", next=request.scope["raw_path"].decode("latin-1") + (query and f"?{query}"))


@router.get("/login")
def begin(request: Request) -> Response:
    credentials = _credentials(request)
    if (provider := credentials.logins.provider) is None:
        return _refused(request, "You are not signed in")
    attempt = Attempt.new()
    response = RedirectResponse(provider.sign_in_address(attempt, _callback(credentials)), 303, HEADERS)
    kept = urlencode(attempt._asdict() | {"next": _own_page(request.query_params.get("next", ""))})
    credentials.set_cookie(request, response, "attempt", kept, _ATTEMPT_SECONDS)
    return response


@router.get("/callback")
def finish(request: Request) -> Response:
    credentials, given = _credentials(request), request.query_params
    kept = dict(parse_qsl(credentials.cookie(request, "attempt")))
    attempt = Attempt(*(kept.get(name, "") for name in Attempt._fields))
    if credentials.logins.provider is None or not all(attempt) or given.get("state") != attempt.state:
        return _refused(request, "That sign-in is too old", "It took too long, or began in another tab or browser.")
    if "code" not in given:
        return _refused(request, "You were not signed in", "Your identity provider declined, or you cancelled.")
    try:
        cookie = credentials.logins.by_code(given["code"], attempt, _callback(credentials))
    except NotAccepted as cause:
        structlog.get_logger().warning("sign-in refused", cause=str(cause))
        return _refused(request, "You were not signed in", f"Your provider's answer was not accepted: {cause}.")
    response = _signed_in(request, cookie, kept.get("next", ""))
    credentials.set_cookie(request, response, "attempt", "")
    return response


@router.get("/link")
def follow_a_link(request: Request) -> Response:
    token = request.query_params.get("token", "")
    if is_local(request.headers) and (cookie := _credentials(request).logins.by_link(token)):
        return _signed_in(request, cookie, "")
    return _refused(request, "That link does not work", "A link works once, for ten minutes, on its own machine.")


@router.post("/logout")
def sign_out(visit: Visit) -> Response:
    credentials, response = _credentials(visit.request), redirect("signed-out")
    credentials.logins.sign_out(credentials.cookie(visit.request, "session"))
    credentials.set_cookie(visit.request, response, "session", "")
    return response


@router.get("/signed-out")
def signed_out(request: Request) -> Response:
    provider, elsewhere = _credentials(request).logins.provider, None
    with suppress(Unavailable):
        elsewhere = provider.sign_out_address() if provider else None
    return _page(request, 200, title="You have signed out", why="", elsewhere=elsewhere)


def _signed_in(request: Request, cookie: str, page: str) -> Response:
    credentials, response = _credentials(request), RedirectResponse(_own_page(page), 303, HEADERS)
    credentials.logins.sign_out(credentials.cookie(request, "session"))
    credentials.set_cookie(request, response, "session", cookie)
    return response


def _refused(request: Request, title: str, why: str = "") -> Response:
    return _page(request, 401, title=title, why=why, elsewhere=None)


def _page(request: Request, status: int, **values: str | None) -> Response:
    has_provider = _credentials(request).logins.provider is not None
    return render(request, "sign_in.html", status, {"has_provider": has_provider, **values})


def _own_page(address: str) -> str:
    """So that no link can use a sign-in to send someone to another site."""
    return address if _OWN_PAGE.fullmatch(address) else link()


def _callback(credentials: Credentials) -> str:
    return credentials.logins.public_url + link("callback")


def _credentials(request: Request) -> Credentials:
    credentials: Credentials = request.app.state.guard.credentials
    return credentials

"""Who may connect: this machine's own pages and programs, or whoever has the token."""

import hmac
import ipaddress
import logging
import re
from http import HTTPStatus
from urllib.parse import urlsplit

from websockets.datastructures import Headers

from zoo.errors import InputError
from zoo.live.protocol import TOKEN_PREFIX, VERSION

QUIET = logging.Logger(__name__, logging.CRITICAL)
"""For websockets, whose debug lines hold the headers, and with them the token."""
Refusal = tuple[HTTPStatus, str]


def is_loopback(host: str | None) -> bool:
    """By its spelling alone: a name that resolves to loopback may be anybody's."""
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def checked_token(token: str | None) -> str | None:
    """A token travels in a header, so it is plain."""
    if token and not re.fullmatch(r"[A-Za-z0-9_-]{16,256}", token):
        raise InputError("a token is 16 to 256 letters, digits, - and _")
    return token or None


class Access:
    """For a server on `host`."""

    def __init__(self, host: str, token: str | None) -> None:
        self._token = checked_token(token)
        if not (self._token or is_loopback(host)):
            raise InputError(
                f"--host {host} lets other machines steer the drone; set a secret in AEROZOO_TOKEN"
            )

    def to_page(self, headers: Headers) -> Refusal | None:
        """Why a request is refused, if it is."""
        hosts, origins = headers.get_all("Host"), headers.get_all("Origin")
        try:
            (host,) = hosts
            name, places = urlsplit(f"//{host}").hostname, {urlsplit(origin).netloc for origin in origins}
        except ValueError:
            return HTTPStatus.BAD_REQUEST, "the Host or Origin header is malformed"
        # Another site can point its own name at 127.0.0.1, and would then be its own origin here.
        if not (self._token or is_loopback(name)):
            return HTTPStatus.FORBIDDEN, "without a token, only localhost is served"
        if any(place.lower() != host.lower() for place in places):
            return HTTPStatus.FORBIDDEN, "pages of other origins are refused"
        return None

    def to_socket(self, headers: Headers) -> Refusal | None:
        """Why a WebSocket is refused, if it is."""
        offered = [
            word.strip() for line in headers.get_all("Sec-WebSocket-Protocol") for word in line.split(",")
        ]
        token = next(
            (word.removeprefix(TOKEN_PREFIX) for word in offered if word.startswith(TOKEN_PREFIX)), ""
        )
        if self._token and not (token.isascii() and hmac.compare_digest(token, self._token)):
            return HTTPStatus.UNAUTHORIZED, "the token is missing or wrong"
        if VERSION not in offered:
            return HTTPStatus.BAD_REQUEST, f"this server speaks the subprotocol {VERSION}"
        return self.to_page(headers)

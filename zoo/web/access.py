"""Access control: same-origin pages and programs on this machine, or any client with the token."""

import hmac
import ipaddress
import logging
import re
from http import HTTPStatus
from urllib.parse import urlsplit

from websockets.datastructures import Headers

from zoo.errors import InputError

TOKEN_PREFIX = "token."
"""What marks a token among the WebSocket subprotocols that a client offers."""
SILENT_LOGGER = logging.Logger(__name__, logging.CRITICAL)
"""A silent logger for websockets, whose debug lines hold the headers, and with them the token."""
Refusal = tuple[HTTPStatus, str]


def is_loopback(host: str | None) -> bool:
    """Whether `host` is literally a loopback address. DNS is not trusted, because of DNS rebinding."""
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def checked_token(token: str | None) -> str | None:
    """Validate a token, which must be safe to send in an HTTP header. An empty one becomes None."""
    if token and not re.fullmatch(r"[A-Za-z0-9_-]{16,256}", token):
        raise InputError("a token is 16 to 256 letters, digits, - and _")
    return token or None


class AccessPolicy:
    """Host, origin and token checks for a server of `subprotocol` on `host`, whose clients can do `what`."""

    def __init__(self, host: str, token: str | None, subprotocol: str, what: str) -> None:
        self._token, self.subprotocol = checked_token(token), subprotocol
        if not (self._token or is_loopback(host)):
            raise InputError(f"--host {host} lets other machines {what}; set a secret in AEROZOO_TOKEN")

    def check_request(self, headers: Headers) -> Refusal | None:
        """The status and reason with which to refuse an HTTP request, or None to allow it."""
        hosts, origins = headers.get_all("Host"), headers.get_all("Origin")
        try:
            (host,) = hosts
            name = urlsplit(f"//{host}").hostname
            origin_hosts = {urlsplit(origin).netloc for origin in origins}
        except ValueError:
            return HTTPStatus.BAD_REQUEST, "the Host or Origin header is malformed"
        # DNS rebinding: another site can point its own name at 127.0.0.1, and so pass the origin check.
        if not (self._token or is_loopback(name)):
            return HTTPStatus.FORBIDDEN, "without a token, only localhost is served"
        if any(origin_host.lower() != host.lower() for origin_host in origin_hosts):
            return HTTPStatus.FORBIDDEN, "pages of other origins are refused"
        return None

    def check_login(self, headers: Headers) -> Refusal | None:
        """As `check_request`, with a bearer token. A browser does not say why a WebSocket was refused."""
        token = "".join(headers.get_all("Authorization")).removeprefix("Bearer ")
        return self.check_request(headers) or self._check_token(token)

    def check_handshake(self, headers: Headers) -> Refusal | None:
        """The status and reason with which to refuse a WebSocket handshake, or None to allow it."""
        offered = [
            protocol.strip()
            for line in headers.get_all("Sec-WebSocket-Protocol")
            for protocol in line.split(",")
        ]
        token = next(
            (
                protocol.removeprefix(TOKEN_PREFIX)
                for protocol in offered
                if protocol.startswith(TOKEN_PREFIX)
            ),
            "",
        )
        if refusal := self._check_token(token):
            return refusal
        if self.subprotocol not in offered:
            return HTTPStatus.BAD_REQUEST, f"this server speaks the subprotocol {self.subprotocol}"
        return self.check_request(headers)

    def _check_token(self, token: str) -> Refusal | None:
        if self._token and not (token.isascii() and hmac.compare_digest(token, self._token)):
            return HTTPStatus.UNAUTHORIZED, "the token is missing or wrong"
        return None

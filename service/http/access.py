"""Who may call what: keys, and the origin and host checks that keep other sites' pages out."""

import enum
import hmac
import re
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from models.errors import quote
from service.errors import ForbiddenError, UnauthorizedError
from service.registry.store import Store
from service.settings import Settings, is_loopback

_KEY_FILE = "api-key"
_EXPOSED = ["location", "retry-after", "x-request-id", "oddsmith-model", "oddsmith-rows", "oddsmith-invalid-rows"]
_PUBLIC = re.compile(r"/(|health|docs|openapi\.json|v2/health/(live|ready)|(static|docs/assets)/.*)")
_SCORING = re.compile(r"/(predict|proba|explain|v2(/.*)?)")


class Role(enum.IntEnum):
    NOBODY = 0
    SCORER = 1
    ADMIN = 2


class Access:
    def __init__(self, settings: Settings) -> None:
        keys = ((Role.ADMIN, settings.api_key), (Role.SCORER, settings.scoring_key))
        self._keys = [(role, key.get_secret_value().encode()) for role, key in keys if key]
        self._origins = settings.allowed_origins
        self._hosts = {*settings.allowed_hosts, settings.host.lower()}
        self._last_good_host = b""

    def admit(self, scope: Scope, headers: dict[bytes, bytes]) -> Role:
        """The caller's role, if it is enough for this path."""
        host = headers.get(b"host", b"")
        if b"origin" in headers:
            self._check_origin(headers[b"origin"].decode("latin-1").lower(), host.decode("latin-1").lower())
        if not self._keys:
            if host != self._last_good_host:
                self._check_host(host.decode("latin-1"), scope)
                self._last_good_host = host
            return Role.ADMIN
        scheme, _, sent = headers.get(b"authorization", b"").partition(b" ")
        role = Role.NOBODY
        if scheme.lower() == b"bearer" and (sent := sent.strip()):
            role = next((role for role, key in self._keys if hmac.compare_digest(sent, key)), role)
        path = scope["path"]
        if role == Role.ADMIN or (role and _SCORING.fullmatch(path)) or is_public(path):
            return role
        if role:
            raise ForbiddenError("scoring_key_only", "The scoring key may only score. Use the admin key.")
        fault = "The key is not one of this server's." if sent else "This server needs a key."
        raise UnauthorizedError("unauthorized", f"{fault} Send `Authorization: Bearer <key>`.")

    def _check_origin(self, origin: str, host: str) -> None:
        if origin not in (f"http://{host}", f"https://{host}", *self._origins) and "*" not in self._origins:
            detail = f"Pages from {quote(origin)} may not call this server. List it in ODDSMITH_ALLOWED_ORIGINS."
            raise ForbiddenError("foreign_origin", detail)

    def _check_host(self, host: str, scope: Scope) -> None:
        """Without a key, a name that someone else controls could be pointed here (DNS rebinding)."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            name = host
        own_address = (scope.get("server") or [None])[0]
        by_address = name == own_address and not re.search("[g-z]", name)
        if not (is_loopback(name) or by_address or self._hosts & {name, host.lower(), "*"}):
            detail = f"This server does not answer to {quote(host)}. List it in ODDSMITH_ALLOWED_HOSTS, or set a key."
            raise ForbiddenError("foreign_host", detail)


class Cors(CORSMiddleware):
    """For the listed origins. Any other's preflight goes on to be refused, as its request would be."""

    def __init__(self, app: ASGIApp, origins: list[str]) -> None:
        super().__init__(app, origins, allow_methods=["*"], allow_headers=["*"], expose_headers=_EXPOSED)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "OPTIONS" and not self.is_allowed_origin(Headers(scope=scope).get("origin", "")):
            await self.app(scope, receive, send)
        else:
            await super().__call__(scope, receive, send)


def is_public(path: str) -> bool:
    return _PUBLIC.fullmatch(path) is not None


def stored_key(store: Store) -> str | None:
    key = store.read(_KEY_FILE)
    return None if key is None else key.decode().strip()


def ensure_key(settings: Settings, store: Store) -> tuple[str | None, bool]:
    """The admin key that the server makes where it needs one and has none, and whether it is new."""
    exposed = not is_loopback(settings.host) and not settings.allow_open
    if settings.api_key or not (exposed or settings.scoring_key):
        return None, False
    is_new = stored_key(store) is None and store.create(_KEY_FILE, secrets.token_urlsafe(32).encode())
    key = stored_key(store)
    if not key:
        raise UnauthorizedError("no_key", f"The registry's {_KEY_FILE} is empty. Delete it to have a new one made.")
    return key, is_new

"""What every request must pass before it reaches a route."""

from collections.abc import Iterable

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from trickgym.records.record import LARGEST_FILE

LOCAL_HOSTS = ("localhost", "127.0.0.1", "::1")
LARGEST_REQUEST = 2**13
UPLOADS = "/api/reviews"  # takes a record, which may be larger
SAFETY_HEADERS = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


class Guard:
    """Refuses other hosts' names, which a rebound DNS name would carry, other sites' requests, and large bodies."""

    def __init__(self, app: ASGIApp, hosts: Iterable[str]) -> None:
        self.app, self.hosts = app, {host.lower().strip("[]") for host in (*LOCAL_HOSTS, *hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        limit, received = LARGEST_FILE if scope["path"] == UPLOADS else LARGEST_REQUEST, 0

        async def limited() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, f"the request is too large; the limit is {limit:,} bytes")
            return message

        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SAFETY_HEADERS)
            await send(message)

        refusal = self._refusal(scope)
        await (JSONResponse({"error": refusal}, 403) if refusal else self.app)(scope, limited, marked)

    def _refusal(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        name, colon, port = host.rpartition(":")
        if (name if colon and port.isdigit() else host).strip("[]") not in self.hosts:
            return "this table does not answer to that host name; start it with --allow-host NAME"
        opens_the_page = (scope["method"], scope["path"]) == ("GET", "/")
        own_origin = headers.get("origin", f"http://{host}").lower() in (f"http://{host}", f"https://{host}")
        if not own_origin or not (opens_the_page or headers.get("sec-fetch-site", "none") in ("same-origin", "none")):
            return "this table does not take requests from other sites"
        return None

"""What every request must pass before it reaches a route."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from trickgym.records.record import LARGEST_FILE

LARGEST_REQUEST = 2**13
UPLOADS = "/api/reviews"  # takes a record, which may be larger
OTHER_SITE = "this table does not take requests from other sites"
SAFETY_HEADERS = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


class Guard:
    """Refuses other sites' requests and large bodies."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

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

        headers = Headers(scope=scope)
        own_origins = [f"{scheme}://{headers['host']}".lower() for scheme in ("http", "https")]
        is_own = headers.get("origin", own_origins[0]).lower() in own_origins
        opens_the_page = (scope["method"], scope["path"]) == ("GET", "/")
        may_ask = is_own and (opens_the_page or headers.get("sec-fetch-site", "none") in ("same-origin", "none"))
        await (self.app if may_ask else JSONResponse({"error": OTHER_SITE}, 403))(scope, limited, marked)

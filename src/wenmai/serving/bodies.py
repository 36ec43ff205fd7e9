"""Limits on request bodies, applied as they arrive, whether or not they state their length."""

import asyncio

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wenmai.serving.responses import busy

MB = 1_000_000
MAX_BODY_BYTES = 10 * MB
MAX_DOCUMENT_BODY_BYTES = 70 * MB  # a 50 MB file in base64, and its edits
MAX_HELD_BYTES = 250 * MB  # by all requests in flight together
BODY_SECONDS = 120


def limit_bodies(app: ASGIApp) -> ASGIApp:
    held = 0

    async def middleware(scope: Scope, receive: Receive, send: Send) -> None:
        nonlocal held
        received, whole = 0, False
        deadline = asyncio.get_running_loop().time() + BODY_SECONDS

        def check_size(size: int) -> None:
            limit = MAX_DOCUMENT_BODY_BYTES if scope["path"].startswith("/v1/documents/") else MAX_BODY_BYTES
            if size > limit:
                raise HTTPException(413, f"The request is over {limit // MB} MB. Send it in parts.")

        async def receive_within_limits() -> Message:
            nonlocal held, received, whole
            if whole:
                return await receive()
            check_size(int(Headers(scope=scope).get("content-length", 0)))
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                detail = f"The request took over {BODY_SECONDS} s to arrive. Send it again."
                raise HTTPException(408, detail, {"Connection": "close"}) from None
            size, whole = len(message.get("body", b"")), not message.get("more_body")
            received += size
            held += size
            check_size(received)
            if held > MAX_HELD_BYTES and not whole:  # a body that came in one piece is small
                raise busy()
            return message

        try:
            await app(scope, receive_within_limits, send)
        finally:
            held -= received

    return middleware

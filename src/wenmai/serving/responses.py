"""How results and refusals are written."""

import json
from typing import Any

from pydantic_core import to_jsonable_python
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, PlainTextResponse, Response


class Json(JSONResponse):
    """JSON of plain values and results. A lone surrogate goes back as the escape that it came as."""

    def render(self, content: Any) -> bytes:
        text = json.dumps(content, ensure_ascii=False, separators=(",", ":"), default=_plain)
        return text.encode(errors="backslashreplace")


def _plain(value: Any) -> Any:
    fields = getattr(value, "__dataclass_fields__", None)
    return {name: getattr(value, name) for name in fields} if fields else to_jsonable_python(value)


def busy() -> HTTPException:
    return HTTPException(503, "The server has all the work it can queue. Try again.", {"Retry-After": "1"})


def refusal(path: str, error: HTTPException) -> Response:
    if path.startswith("/v2/"):  # LanguageTool's clients take any JSON for a result
        return PlainTextResponse(f"Error: {error.detail}", error.status_code, error.headers)
    return Json({"detail": error.detail}, error.status_code, error.headers)

"""The card table in the browser."""

from trickgym.support.errors import require

require("serve", "fastapi", "uvicorn", "markdown_it")

from trickgym_app.web.server import serve as serve  # noqa: E402

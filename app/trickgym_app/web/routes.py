"""The table's routes. Every refusal is JSON with one key, `error`."""

import mimetypes
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from markdown_it import MarkdownIt
from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException

import trickgym
from trickgym import AgentError, Game, Record, TrickgymError
from trickgym.support.console import printable
from trickgym_app.play.review import Review
from trickgym_app.play.rules import rules_in_markdown
from trickgym_app.play.session import YOU, Session
from trickgym_app.web.guard import UPLOADS, Guard
from trickgym_app.web.menu import Menu
from trickgym_app.web.store import Store
from trickgym_app.web.views import View, ranking_view, review_view, session_view

MOST_TABLES, MOST_REVIEWS = 200, 50
MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
Word = Annotated[str, Field(max_length=100)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class NewTable(Body):
    game: Word
    options: dict[Word, bool | int | Word] = {}
    seats: list[Word | None]  # "you", an agent's key, or null for the strongest
    adviser: Word | None = None


class Turn(Body):
    version: int


class Move(Turn):
    move: Word


def make_app(menu: Menu, hosts: Iterable[str] = (), seed: int | None = None) -> FastAPI:
    app = FastAPI(openapi_url=None)  # its docs page would load scripts from the network
    app.add_middleware(Guard, hosts=hosts)
    for kind in (TrickgymError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _refuse)
    app.state.tables, app.state.reviews = Store("table", MOST_TABLES), Store("replay", MOST_REVIEWS)

    @app.get("/api/games")
    def games() -> list[View]:
        return menu.describe()

    @app.get("/api/games/{name}/rules")
    def rules(name: str) -> View:
        return {"html": MarkdownIt("js-default").render(rules_in_markdown(trickgym.game(name)))}

    _add_tables(app, app.state.tables, menu, seed)
    _add_reviews(app, app.state.reviews, menu)
    for ending, media_type in MEDIA_TYPES.items():  # Windows' registry may have wrong ones, which browsers refuse
        mimetypes.add_type(media_type, ending)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


def _add_tables(app: FastAPI, tables: Store[Session], menu: Menu, seed: int | None) -> None:
    @contextmanager
    def at(name: str, version: int) -> Iterator[Session]:
        with tables.use(name) as session:
            if version != session.version:
                raise HTTPException(409, "that move is stale: the game has moved on, perhaps in another window")
            yield session

    @app.post("/api/tables", status_code=201)
    def open_table(wanted: NewTable) -> View:
        game = Game(wanted.game, wanted.options)
        seats = [None if key == YOU else menu.agent(key, game) for key in wanted.seats]
        return {"id": tables.add(Session(game, seats, menu.agent(wanted.adviser, game), seed, menu.loading))}

    @app.get("/api/tables/{name}")
    def look(name: str) -> View:
        with tables.use(name) as session:
            return session_view(session)

    @app.post("/api/tables/{name}/move")
    def move(name: str, wanted: Move) -> View:
        with at(name, wanted.version) as session:
            session.move(wanted.move)
            return session_view(session)

    @app.post("/api/tables/{name}/advance")
    def advance(name: str, wanted: Turn) -> View:
        with at(name, wanted.version) as session:
            session.advance()
            return session_view(session)

    @app.get("/api/tables/{name}/hint")
    def hint(name: str, version: int) -> View:
        with at(name, version) as session:
            return {"agent": session.adviser.name, "ranking": ranking_view(session.game, session.hint())}

    @app.get("/api/tables/{name}/record")
    def record(name: str) -> Response:
        with tables.use(name) as session:
            finished = session.record(finished_only=True)  # a deal's record shows all its cards
        if not finished.deals:
            raise HTTPException(409, "a record holds finished deals, and there is none yet")
        download = {"content-disposition": f'attachment; filename="{finished.game.name}.json"'}
        return Response(finished.to_json(), media_type="application/json", headers=download)


def _add_reviews(app: FastAPI, reviews: Store[Review], menu: Menu) -> None:
    def read(data: bytes, agent: str | None) -> Review:
        record = Record.from_json(data, "that was sent")
        return Review(record, menu.agent(agent, record.game), menu.loading)

    @app.post(UPLOADS, status_code=201)
    async def open_review(request: Request, agent: Word | None = None) -> View:
        return {"id": reviews.add(await run_in_threadpool(read, await request.body(), agent))}

    @app.get(UPLOADS + "/{name}/deals/{number}")
    def deal(name: str, number: int) -> View:
        with reviews.use(name) as review:
            if not 1 <= number <= len(review.record.deals):
                raise HTTPException(404, f"the record has deals 1 to {len(review.record.deals)}")
            return review_view(review, number - 1)


def _refuse(request: Request, error: Exception) -> Response:
    status, message = 400, str(error)
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        message = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:5])
    elif isinstance(error, AgentError):  # its message shows all hands
        print(printable(f"trickgym: {error}"), file=sys.stderr)
        status, message = 500, "an agent failed; the server's terminal says how"
    return JSONResponse({"error": message.encode(errors="replace").decode()}, status)

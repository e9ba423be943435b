"""What requests may hold."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from trickgym import Game, TrickgymError

Word = Annotated[str, Field(max_length=100)]
Options = dict[Word, bool | int | Word]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class NewTable(Body):
    game: Word
    options: Options = {}
    seats: list[Word | None]  # "you", an agent's key, or null for the strongest
    adviser: Word | None = None


class Turn(Body):
    version: int


class Move(Turn):
    move: Word


class Pause(Body):
    paused: bool


def game_in_query(name: str, options: str) -> Game:
    try:
        return Game(name, TypeAdapter(Options).validate_json(options, strict=True))
    except ValidationError:
        raise TrickgymError('options must be a JSON object of rule options, such as {"max_deals": 3}') from None

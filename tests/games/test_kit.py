"""One can write a game from the kit's docstrings, and from the page that is made of them."""

import dataclasses
import inspect
import runpy
from types import SimpleNamespace

import pytest

from helpers import ROOT
from trickgym import kit
from trickgym.engine import game_api
from trickgym.engine.spec import MODULES

reference = SimpleNamespace(**runpy.run_path(str(ROOT / "docs/reference.py")))


def has_own_docstring(thing):
    """A constant or an alias has only its type's, and a dataclass without one is given its signature."""
    own = inspect.unwrap(thing.fget if isinstance(thing, property) else thing)
    is_ours = (inspect.isfunction(own) or inspect.isclass(own)) and own.__module__.startswith("trickgym.")
    return is_ours and bool(own.__doc__) and not own.__doc__.startswith(f"{own.__name__}(")


def test_every_public_name_has_a_docstring_or_an_entry_in_the_kits_own():
    assert {name for name in kit.__all__ if not has_own_docstring(getattr(kit, name))} == {*reference.attributes(kit)}


def test_every_member_of_a_state_is_described():
    assert {*reference.attributes(kit.GameState)} == {*kit.state_dtype(2, 1, []).names}


@pytest.mark.parametrize("kind", [kit.Spec, kit.Option, kit.CarryOver, kit.Fact, kit.Goal, kit.Pile, kit.Prices])
def test_every_field_is_described(kind):
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else kind._fields
    assert [*reference.attributes(kind)] == [*fields]


@pytest.mark.parametrize("kind", [kit.Layout, *MODULES.values(), *reference.members(game_api.Optional).values()])
def test_every_method_and_all_that_a_game_defines_has_a_docstring(kind):
    assert [name for name, member in reference.members(kind).items() if not has_own_docstring(member)] == []


def test_the_page_is_current():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), "run python docs/reference.py"

"""The config that a stored run carries on with."""

from typing import Any

from trickgym.support.errors import TrickgymError
from trickgym.support.imports import require_trust
from trickgym_training.common.settings import Settings
from trickgym_training.runs.config import Config
from trickgym_training.runs.migration import with_unstored_settings
from trickgym_training.runs.recipes import Recipe, load_config, mark_given, names_a_game
from trickgym_training.runs.validation import validate

FREE_ON_RESUMING = ("minutes", "steps", "threads", "checks", "snapshots")


def read_config(stored: dict[str, Any]) -> Config:
    """The config that a run has stored, with what earlier releases did not note."""
    config = validate(with_unstored_settings(stored), "its config is broken: ")
    settled: dict[str, Any] = {"agent_versions": dict.fromkeys(config.bare_agents, 0) | config.agent_versions}
    if config.network.module == "suit" and config.rules.options["reward"] == "win" and not config.network.standings:
        settled["network"] = config.network.model_copy(update={"standings": False})
    settled["protocol"] = stored.get("protocol", 1)
    chosen = config.chosen or []
    config = config.model_copy(update=settled | {"chosen": chosen})
    tuned = {key.partition(".")[2]: None for key in chosen if key.startswith(f"{config.section}.")}
    given = {key: own for key, own in stored.items() if key not in ("against", "gentle") or key in chosen}
    mark_given(config, given | {config.section: tuned})
    return config


def carried_on(wanted: Config, stored: Config) -> Config:
    """`wanted`, with all that was settled when the stored run began, and that its user chose neither then nor now.

    So a folder outlasts a change of its recipe, and a change by its user still shows among the `differences`.
    """
    chosen, section = {*wanted.given, *(stored.chosen or ())}, getattr(wanted, wanted.section)
    settled: dict[str, Any] = {"agent_versions": stored.agent_versions, "chosen": stored.chosen}
    if "against" not in chosen:
        settled["against"] = stored.against
    if stored.protocol == 1:
        ruled = {"steps", "checks", "score_against", "exploitability"} if wanted.protocol == 2 else set()
        settled |= {key: getattr(stored, key) for key in ruled - wanted.model_fields_set} | {"protocol": 1}
    if isinstance(section, Settings):
        kept = {key: own for key, own in getattr(stored, wanted.section) if f"{wanted.section}.{key}" not in chosen}
        settled[wanted.section] = section.model_copy(update=kept)
    if wanted.algo == "sb3" and "max_deals" in stored.options:
        settled["options"] = {"max_deals": stored.options["max_deals"]} | wanted.options
    if stored.start_from:
        settled["network"] = stored.network.model_copy(update=wanted.network.model_dump(exclude_unset=True))
    elif wanted.network.standings is None:
        settled["network"] = wanted.network.model_copy(update={"standings": stored.network.standings})
    return wanted.model_copy(update=settled)


def resumed_config(stored: Config, recipe: Recipe, changes: dict[str, Any], trusted: bool) -> Config:
    """A game's name, or nothing, stands for the stored config."""
    if names_a_game(recipe):
        named = load_config(stored.model_copy(update={"against": {}, "score_against": []}), **changes).code
        named = [name for name in named if name != stored.algo or changes.get("algo")]
        named = [name for name in named if name != stored.network.module or changes.get("network")]
        if not trusted and (code := [name for name in stored.code if name not in named]):
            raise TrickgymError(
                f"resuming would import {code[0]}; if you trust the run, pass trusted=True (--trust), or name it again"
            )
        recipe, changes = stored, changes | {"game": recipe or None}
    given = load_config(recipe, **changes)
    wanted = carried_on(given, stored)
    for name in (name for name in wanted.code if name not in given.code):
        require_trust(trusted, f"resuming would import {name}")
    if found := differences(stored, wanted, FREE_ON_RESUMING):
        raise TrickgymError(f"a resumed run may change only {', '.join(FREE_ON_RESUMING)}; {found}")
    return wanted


def differences(before: Config, now: Config, free: tuple[str, ...] = ()) -> str:
    return "; ".join(
        f"{key} was {getattr(before, key)!r}, and is now {getattr(now, key)!r}"
        for key in Config.model_fields
        if key not in (*free, "chosen") and getattr(before, key) != getattr(now, key)
    )

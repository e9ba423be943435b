"""The whole short game for one cut: the exchanges, and the play tree under every outcome of them.

Discards change neither the legal cards nor the payoffs. So the play tree is unfolded once, and each of its sequences
gets a copy for every *context*: the seat's own discards, and how many the other seat made.
"""

import itertools
import math
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from trickgym.core.game import Game
from trickgym.engine.cards import NONE
from trickgym.engine.jit import Kernel
from trickgym.evaluation.exact.short.play_tree import Choices, PlayTree
from trickgym.evaluation.exact.short.positions import DRAW, Witnesses, deal_order, legal_actions, relabelling
from trickgym.evaluation.exact.subgame import DEALER, FIRST, SEATS
from trickgym.evaluation.exact.treeplex import Treeplex
from trickgym.games.okinawa_pots.rules import HAND_SIZE
from trickgym.support.arrays import Flags, Floats, Ints, Rows

Cards = tuple[int, ...]


class Discards:
    """What a seat may discard. With `ordered`, for an agent that sees the history, the order counts.

    `slots[hand]` lists the discards that can go with a final hand. `of_stock` lists them as places in a pair's stock,
    which is the cards that neither seat plays, and `slot_of[pair, seat]` turns those into the seat's slots.
    """

    def __init__(self, play: PlayTree, most: int, ordered: bool) -> None:
        self.most, self.ordered, self.counts = most, ordered, most + 1
        hands = [{*hand} for hand in play.hands.tolist()]
        self.slots = [self.among(sorted({*play.cards} - hand)) for hand in hands]
        self.contexts = len(self.slots[0]) * self.counts
        stocks = [sorted({*play.cards} - hands[a] - hands[b]) for a, b in play.pairs.tolist()]
        self.stocks, self.of_stock = np.array(stocks, np.int8), self.among(range(len(stocks[0])))
        self.places = [{cards: slot for slot, cards in enumerate(own)} for own in self.slots]
        self.slot_of = np.array([
            [[self.places[hand][cards] for cards in options] for hand in pair]
            for pair, options in zip(play.pairs.tolist(), map(self.among, stocks), strict=True)
        ])  # fmt: skip

    def among(self, cards: Sequence[int]) -> list[Cards]:
        choose = itertools.permutations if self.ordered else itertools.combinations
        return [chosen for size in range(self.counts) for chosen in choose(cards, size)]

    def padded(self, lists: Iterable[Sequence[int]]) -> Rows:
        rows = [[*cards, *[NONE] * (self.most - len(cards))] for cards in lists]
        return np.array(rows, np.int8).reshape(len(rows), self.most)


class Seat:
    """One seat's treeplex, and a witness for each decision. Those that cannot come about are left out.

    The copy of play sequence `s` in context `c` is sequence `starts[s] + c * strides[s]`.
    """

    def __init__(self, seat: int, play: PlayTree, discards: Discards) -> None:
        self.seat, self.play, self.discards = seat, play, discards
        self.starts, self.strides = np.zeros((2, play.sequences[seat]), np.int64)
        self._levels: list[tuple[np.ndarray, ...]] = []
        self._actions = [np.full(1 + len(play.hands) * discards.contexts, NONE, np.int8)]
        self.starts[: len(play.hands)] = 1 + discards.contexts * np.arange(len(play.hands))
        self.strides[: len(play.hands)] = 1
        self._add_exchange()
        for choices in play.choices[seat]:
            self._add_play(choices)
        parents, firsts, sizes, decks, moves = map(np.concatenate, zip(*self._levels, strict=True))
        ends = itertools.accumulate((len(level[0]) for level in self._levels), initial=0)
        levels = [slice(*both) for both in itertools.pairwise(ends)]
        self.treeplex = Treeplex(parents, firsts, sizes, levels, np.concatenate(self._actions))
        self.witnesses = Witnesses(decks, moves)
        del self._levels, self._actions

    def _number(self, actions: Sequence[int] | np.ndarray) -> int:
        """Add sequences that end in `actions`, and return the first one's number."""
        self._actions.append(np.asarray(actions, np.int8))
        return sum(map(len, self._actions[:-1]))

    def _add_level(
        self, parents: Ints, firsts: Ints, sizes: Ints, hands: list[Rows], swaps: list[tuple[Rows, Rows]], moves: Rows
    ) -> None:
        """`hands` are as they were dealt, and `swaps` are each seat's discards and draws; this seat's come first."""
        order = slice(None, None, 1 if self.seat == FIRST else -1)
        decks = deal_order(self.play.cut, hands[order], [drawn for _, drawn in swaps[order]])
        width = len(SEATS) * (self.discards.counts + HAND_SIZE)
        self._levels.append(
            (parents, firsts, sizes, decks, np.pad(moves, ((0, 0), (0, width - moves.shape[1])), constant_values=NONE))
        )

    def _add_exchange(self) -> None:
        """The dealer knows how many cards the first seat has exchanged, and the first seat learns it after its draw."""
        discards, hands, links = self.discards, self.play.hands.tolist(), []
        seen = range(discards.counts if self.seat == DEALER else 1)
        nodes: list[tuple[int, Cards, int, Cards]] = [(0, tuple(hand), count, ()) for hand in hands for count in seen]
        for _ in range(discards.most):
            options = [[*(card for card in hand if card not in gone), DRAW] for _, hand, _, gone in nodes]
            sizes = np.array([*map(len, options)])
            firsts = self._number([*itertools.chain(*options)]) + sizes.cumsum() - sizes
            self._add_exchange_level(nodes, firsts, sizes)
            links += [
                (first + len(own) - 1, *node[1:]) for node, first, own in zip(nodes, firsts, options, strict=True)
            ]
            nodes = [
                (first + place, hand, count, (*gone, card))
                for (_, hand, count, gone), first, own in zip(nodes, firsts.tolist(), options, strict=True)
                for place, card in enumerate(own[:-1])
            ]
        self._add_links(links + nodes)

    def _add_exchange_level(self, nodes: list[tuple[int, Cards, int, Cards]], firsts: Ints, sizes: Ints) -> None:
        parents, hands, counts, gone = zip(*nodes, strict=True)
        pad, rests = self.discards.padded, [sorted({*self.play.cards} - {*hand}) for hand in hands]
        theirs = pad(rest[:count] for rest, count in zip(rests, counts, strict=True))
        drawn = pad(rest[HAND_SIZE:][:count] for rest, count in zip(rests, counts, strict=True))
        before = [theirs, np.full((len(nodes), 1), DRAW, np.int8)] if self.seat == DEALER else []
        dealt = [np.array(hands, np.int8), np.array(rests, np.int8)[:, :HAND_SIZE]]
        swaps = [(pad(gone), np.full_like(drawn, NONE)), (theirs, drawn)]
        self._add_level(np.array(parents), firsts, sizes, dealt, swaps, np.hstack([*before, pad(gone)]))

    def _add_links(self, draws: list[tuple[int, Cards, int, Cards]]) -> None:
        discards, links = self.discards, []
        numbers = {tuple(hand): number for number, hand in enumerate(self.play.hands.tolist())}
        for parent, hand, count, gone in draws:
            for drawn in itertools.combinations({*self.play.cards} - {*hand}, len(gone)):
                final = numbers[tuple(sorted({*hand, *drawn} - {*gone}))]
                slot = discards.places[final][gone if discards.ordered else tuple(sorted(gone))]
                first = self.starts[final] + slot * discards.counts
                links += [(parent, first + own) for own in ([count] if self.seat == DEALER else range(discards.counts))]
        (parents, firsts), nothing = np.array(links).T, np.full((len(links), HAND_SIZE), NONE, np.int8)
        swaps = [(nothing[:, : discards.most],) * 2] * len(SEATS)
        self._add_level(parents, firsts, np.ones_like(parents), [nothing] * len(SEATS), swaps, nothing)

    def _add_play(self, choices: Choices) -> None:
        discards, sizes = self.discards, choices.masks.sum(axis=1)
        actions = np.split(np.nonzero(choices.masks)[1], sizes.cumsum()[:-1])
        first = self._number(np.concatenate([np.tile(own, discards.contexts) for own in actions]))
        before = sizes.cumsum() - sizes
        children = slice(choices.first, choices.first + sizes.sum())
        self.starts[children] = first + (before * (discards.contexts - 1)).repeat(sizes) + np.arange(sizes.sum())
        self.strides[children] = sizes.repeat(sizes)

        # One position and one of its stock's discards, for each information set and slot that can go together.
        slots = discards.slot_of[choices.position_pairs, self.seat]
        found = np.full((len(sizes), len(discards.slots[0])), NONE)
        found[choices.position_sets[:, None], slots] = np.arange(slots.size).reshape(slots.shape)
        sets, slot, count = np.nonzero((found != NONE)[:, :, None].repeat(discards.counts, axis=2))
        positions, option = np.divmod(found[sets, slot], slots.shape[1])
        context, parents = slot * discards.counts + count, choices.parents[sets]
        decisions = (
            self.starts[parents] + context * self.strides[parents],
            first + before[sets] * discards.contexts + context * sizes[sets],
            sizes[sets],
        )
        self._add_level(*decisions, *self._exchanges(choices, positions, option, count))

    def _exchanges(
        self, choices: Choices, positions: Ints, option: Ints, count: Ints
    ) -> tuple[list[Rows], list[tuple[Rows, Rows]], Rows]:
        """Deals and moves that lead to `positions`, after our discards `option` and `count` of the other seat's."""
        discards, pairs = self.discards, choices.position_pairs[positions]
        spare = [sorted({*range(discards.stocks.shape[1])} - {*own}) for own in discards.of_stock]
        theirs = np.stack([discards.padded(own[:size] for own in spare) for size in range(discards.counts)])
        hands, swaps = [], []
        for seat, places in (
            (self.seat, discards.padded(discards.of_stock)[option]),
            (1 - self.seat, theirs[count, option]),
        ):
            hand = self.play.hands[self.play.pairs[pairs, seat]]
            gone = np.where(places == NONE, NONE, discards.stocks[pairs[:, None], places])
            swaps.append((gone, np.where(places == NONE, NONE, hand[:, : discards.most])))
            hand[:, : discards.most] = np.where(places == NONE, hand[:, : discards.most], gone)
            hands.append(hand)
        draw = np.full((len(pairs), 1), DRAW, np.int8)
        exchange = [part for gone, _ in (swaps if self.seat == FIRST else swaps[::-1]) for part in (gone, draw)]
        return hands, swaps, np.hstack([*exchange, choices.position_moves[positions]])


class Tree:
    def __init__(self, game: Game, ordered: bool) -> None:
        self.game, self.play = game, PlayTree(game)
        self.discards = discards = Discards(self.play, _most_discards(game, self.play), ordered)
        self.seats = [Seat(seat, self.play, discards) for seat in SEATS]
        stock, options = discards.stocks.shape[1], list(enumerate(discards.of_stock))
        both = [(a, b, len(one), len(two)) for a, one in options for b, two in options if not {*one} & {*two}]
        self._both = np.array(both)
        draws = [math.comb(stock, ours) * math.comb(stock - ours, theirs) for _, _, ours, theirs in both]
        self._probabilities = 1 / (len(self.play.pairs) * np.array(draws))

    def values(self, seat: int, others_reach: Floats) -> Floats:
        """As a `Subgame`'s."""
        play, ours, theirs = self.play, self.seats[seat], self.seats[1 - seat]
        values, is_reached = np.zeros(len(ours.treeplex.actions)), np.zeros(len(theirs.starts), bool)
        _mark_reached(theirs.starts, theirs.strides, self.discards.contexts, others_reach, is_reached)
        kept = np.flatnonzero(is_reached[play.ends[:, 2 - seat]])
        pairs, own, other = (play.ends[kept, column] for column in (0, 1 + seat, 2 - seat))
        ends = np.column_stack(
            [pairs, ours.starts[own], ours.strides[own], theirs.starts[other], theirs.strides[other]]
        )
        slots = np.ascontiguousarray(self.discards.slot_of[:, [seat, 1 - seat]] * self.discards.counts)
        payoffs = play.payoffs[kept] if seat == FIRST else -play.payoffs[kept]
        _pay(ends, payoffs, slots, self._both, self._probabilities, others_reach, values)
        return values


@Kernel
def _mark_reached(starts: Ints, strides: Ints, contexts: int, reach: Floats, is_reached: Flags) -> None:
    """The play sequences that are reached in any context. An agent that does not mix reaches few."""
    for sequence in range(len(starts)):
        for context in range(contexts):
            if reach[starts[sequence] + context * strides[sequence]] > 0:
                is_reached[sequence] = True
                break


@Kernel
def _pay(
    ends: Ints, payoffs: Floats, slots: Ints, both: Ints, probabilities: Floats, reach: Floats, values: Floats
) -> None:
    """Unsigned indexes spare Numba its tests for negative ones."""
    for end in range(len(ends)):
        pair, start, stride, others_start, others_stride = ends[end]
        for way in range(len(both)):
            ours, theirs = slots[pair, 0, np.uint64(both[way, 0])], slots[pair, 1, np.uint64(both[way, 1])]
            likelihood = probabilities[way] * reach[np.uint64(others_start + (theirs + both[way, 2]) * others_stride)]
            values[np.uint64(start + (ours + both[way, 3]) * stride)] += payoffs[end] * likelihood


def _most_discards(game: Game, play: PlayTree) -> int:
    """How many cards the rules let a seat discard."""
    hands = [play.hands[play.pairs[:1, seat]] for seat in SEATS]
    for count in range(HAND_SIZE):
        witness = Witnesses(deal_order(play.cut, hands, []), hands[FIRST][:, :count])
        if legal_actions(game, witness.states(game, slice(None), relabelling(game, play.cut))).sum() == 1:
            return count
    return HAND_SIZE


@lru_cache(maxsize=2)
def tree_of(game: Game, ordered: bool) -> Tree:
    return Tree(game, ordered)

"""Pictures of cards and suits. They are drawn as shapes, so they need no font beyond Pillow's own."""

import math
from functools import cache

from PIL import Image, ImageDraw, ImageFont

from trickgym.engine.cards import pretty, suit_of

CLUBS, DIAMONDS, HEARTS, SPADES = range(4)
CARD_SIZE = 54, 76
INKS = ("#1b1b1f", "#c8202f", "#c8202f", "#1b1b1f")
ZOOM = 4  # shapes are drawn large and then shrunk, which smooths their edges


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _heart(upside_down: bool) -> list[tuple[float, float]]:
    angles = [math.tau * step / 60 for step in range(60)]
    heights = [13 * math.cos(t) - 5 * math.cos(2 * t) - 2 * math.cos(3 * t) - math.cos(4 * t) for t in angles]
    return [
        (0.92 * math.sin(t) ** 3, y / 19 - 0.1 if upside_down else -y / 15 - 0.15)
        for t, y in zip(angles, heights, strict=True)
    ]


def draw_suit(pen: ImageDraw.ImageDraw, suit: int, x: float, y: float, radius: float) -> None:
    def shape(points: list[tuple[float, float]]) -> None:
        pen.polygon([(x + radius * dx, y + radius * dy) for dx, dy in points], INKS[suit])

    if suit == DIAMONDS:
        shape([(0, -1), (0.78, 0), (0, 1), (-0.78, 0)])
    elif suit == CLUBS:
        for dx, dy in ((0, -0.52), (-0.5, 0.18), (0.5, 0.18)):
            shape([(dx + 0.45 * math.cos(t / 5), dy + 0.45 * math.sin(t / 5)) for t in range(32)])
    else:
        shape(_heart(upside_down=suit == SPADES))
    if suit in (CLUBS, SPADES):
        shape([(-0.08, -0.2), (0.08, -0.2), (0.08, 0.5), (0.36, 1), (-0.36, 1), (-0.08, 0.5)])


@cache
def card_face(card: int) -> Image.Image:
    width, height = (ZOOM * side for side in CARD_SIZE)
    image = Image.new("RGBA", (width, height))
    pen, suit = ImageDraw.Draw(image), suit_of(card)
    pen.rounded_rectangle((0, 0, width - 1, height - 1), 6 * ZOOM, "#fffdf7", "#55554f", ZOOM)
    rank = pretty(card)[:-1]
    size = ZOOM * (14 if rank == "10" else 16)
    pen.text((10 * ZOOM, 12 * ZOOM), rank, INKS[suit], font(size), "mm", stroke_width=1)
    draw_suit(pen, suit, 10 * ZOOM, 29 * ZOOM, 6.5 * ZOOM)
    draw_suit(pen, suit, 35 * ZOOM, 53 * ZOOM, 14 * ZOOM)
    return image.resize(CARD_SIZE, Image.Resampling.LANCZOS)


@cache
def suit_badge(suit: int, size: int) -> Image.Image:
    """A suit on a white disc."""
    image = Image.new("RGBA", (ZOOM * size, ZOOM * size))
    pen, middle = ImageDraw.Draw(image), ZOOM * size / 2
    pen.ellipse((0, 0, 2 * middle - 1, 2 * middle - 1), "#fffdf7")
    draw_suit(pen, suit, middle, middle, 0.62 * middle)
    return image.resize((size, size), Image.Resampling.LANCZOS)

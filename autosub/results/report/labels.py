"""Places a label beside each dot of a chart, clear of the dots and of the other labels."""

from typing import NamedTuple

LETTER_WIDTH, LINE_HEIGHT = 8, 11
DOT_RADIUS = 5
_DIRECTIONS = [(1, 0), (-1, 0), (0, -1), (0, 1), (1, -1), (-1, -1), (1, 1), (-1, 1)]


class Label(NamedTuple):
    """`text`, centred on a pixel."""

    text: str
    x: float
    y: float


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, x: float, y: float, half_width: float, half_height: float) -> Box:
        return cls(x - half_width, y - half_height, x + half_width, y + half_height)

    def overlaps(self, other: Box) -> bool:
        return (
            self.left < other.right and other.left < self.right and self.top < other.bottom and other.top < self.bottom
        )

    def holds(self, other: Box) -> bool:
        is_within_width = self.left <= other.left and other.right <= self.right
        return is_within_width and self.top <= other.top and other.bottom <= self.bottom


def place(dots: list[Label], frame: Box) -> list[Label]:
    """Move each label off its dot, in their order, to a side that is free. One with no room is left out."""
    taken = [Box.around(dot.x, dot.y, DOT_RADIUS - 1, DOT_RADIUS - 1) for dot in dots]
    placed = []
    for dot in dots:
        half_width, half_height = LETTER_WIDTH * len(dot.text) / 2, LINE_HEIGHT / 2
        for across, down in _DIRECTIONS:
            gap = DOT_RADIUS + (-1 if across and down else 2)
            x, y = dot.x + across * (gap + half_width), dot.y + down * (gap + half_height)
            box = Box.around(x, y, half_width, half_height)
            if frame.holds(box) and not any(map(box.overlaps, taken)):
                taken.append(box)
                placed.append(Label(dot.text, round(x, 1), round(y, 1)))
                break
    return placed

"""Figures of panels, for a wide or a narrow page. They don't use pyplot, so no window opens and no state changes."""

from collections.abc import Callable
from math import ceil
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK, RED = "#2a6f97", "#d1495b"


class Layout(NamedTuple):
    width: float  # inches: about what the page gives it, so that text keeps its size
    across: int  # the most panels in a row

    def panels(self, count: int, height: float, sharey: bool = False) -> tuple[Figure, list[Axes]]:
        across = min(count, self.across)
        down = ceil(count / across)
        figure = Figure(figsize=(self.width, down * height))
        figure.set_layout_engine("constrained", hspace=0.08, wspace=0.05)
        panels = figure.subplots(down, across, sharey=sharey, squeeze=False).ravel().tolist()
        for axes in panels[count:]:
            axes.set_visible(False)
        return figure, panels[:count]


WIDE, NARROW = Layout(10, 4), Layout(3.8, 1)


class Plot(NamedTuple):
    title: str
    legend: str
    draw: Callable[[Layout], Figure]


def dress(axes: Axes, title: str) -> None:
    axes.set_title(title, fontsize=10)
    axes.grid(color="#e4e4e4")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)

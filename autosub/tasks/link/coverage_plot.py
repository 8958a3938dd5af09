"""Draws coverage against r_V."""

import io
from collections.abc import Mapping, Sequence

import numpy as np

from autosub.data.dataset import Dataset
from autosub.tasks.link.coverage import Places, entities_at

FORMATS = ("png", "svg", "pdf")


def draw(dataset: Dataset, split: str, places: Mapping[str, Places], ratios: Sequence[float], kind: str) -> bytes:
    """A picture with each heuristic's whole curve, up to the largest of `ratios`, and a mark at each of them."""
    from matplotlib.figure import Figure

    marked = [entities_at(dataset, r_V) for r_V in ratios]
    sizes = np.union1d(np.geomspace(2, max(marked), 200).round(), marked)
    figure = Figure(figsize=(7, 4.4), dpi=150, layout="constrained")
    axes, total = figure.subplots(), dataset.graph.entities
    for (heuristic, place), marker in zip(places.items(), "osD^v" * len(places), strict=False):
        share = np.searchsorted(np.sort(place.needed), sizes, "right") / len(place.needed)
        axes.plot(sizes / total, share, marker=marker, markevery=np.isin(sizes, marked), label=heuristic)
    axes.set(xscale="log", xlabel="r_V, the share of entities kept", ylabel="coverage", ylim=(0, 1.02))
    above = axes.secondary_xaxis(
        "top", (lambda r_V: np.multiply(r_V, total), lambda size: np.divide(size, total)), xlabel="entities"
    )
    for axis in (axes.xaxis, above.xaxis):
        axis.set_major_formatter("{x:,.10g}")
        axis.set_minor_formatter("")
    axes.set_title(f"{dataset.name}, {split} split", parse_math=False)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format=kind)
    return picture.getvalue()

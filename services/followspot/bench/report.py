"""The figures of `followspot bench`, as rows of text and as one HTML file."""

import html
import io
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

PAGE = """<!doctype html>
<meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>followspot bench</title>
<style>
body {{ font: 15px system-ui; max-width: 56rem; margin: 2rem auto; padding: 0 1rem }}
td {{ padding: .25rem 1rem .25rem 0; border-top: 1px solid #ddd; overflow-wrap: anywhere }}
svg {{ width: 100%; height: auto }}
</style>
<h1>followspot bench</h1>
{plots}
<table>{rows}</table>
"""


def rows(figures: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in figures.items():
        if isinstance(value, dict) and all(isinstance(each, dict) for each in value.values()):
            yield from ((f"{name} {key}", _text(each)) for key, each in value.items())
        else:
            yield name, _text(value)


def page(figures: dict[str, Any], arrivals_s: Sequence[float]) -> str:
    cells = (f"<tr><td>{html.escape(name)}<td>{html.escape(text)}" for name, text in rows(figures))
    return PAGE.format(plots=_plots(figures, arrivals_s), rows="\n".join(cells))


def _text(value: object) -> str:
    match value:
        case None:
            return "not measured"
        case dict():
            return ", ".join(f"{key} {_text(each)}" for key, each in value.items())
        case float():
            return f"{value:.3g}" if abs(value) < 100 else f"{value:,.0f}"
    return str(value)


def _plots(figures: dict[str, Any], arrivals_s: Sequence[float]) -> str:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 5.5), layout="constrained")
    (pace, cpu), (stages, last) = figure.subplots(2, 2)
    pace.plot(np.subtract(arrivals_s[1:], arrivals_s[0]), np.diff(arrivals_s) * 1000, linewidth=0.6)
    pace.set(xlabel="Time (s)", ylabel="ms between results", ylim=0)
    bars = [
        (cpu, "CPU ms a frame", figures["cpu_ms_a_frame"]),
        (stages, "ms a run", figures["stage_ms"]),
    ]
    if groups := figures.get("by_background_complexity"):
        bars.append((last, "F1 by background complexity", {k: v["f1"] for k, v in groups.items()}))
    else:
        bars.append((last, "Peak memory (MB)", figures["peak_memory_mb"]))
    for axes, label, values in bars:
        axes.barh(list(values), list(values.values()))
        axes.set_xlabel(label)
    figure.savefig(drawing := io.StringIO(), format="svg")
    return "<svg" + drawing.getvalue().partition("<svg")[2]

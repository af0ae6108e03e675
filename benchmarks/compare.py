"""followspot against its peers, side by side on one thread: `make bench`."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OPENCV_FOR_THREADS_NUM"] = "1"

import itertools
import statistics
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import typer
from rich.progress import track

from contestants import Cascade, Entry, Peer, with_free_size
from followspot.bench.plots import plot
from followspot.bench.scoring import score
from followspot.labels.mot import read_mot
from followspot.segmentation.sources import open_source

LABELLED = ("mall-follow", "plaza", "street")
TURN_FRAMES = 15
"""Contestants take turns this often, so a change in the machine's speed touches them all."""
OURS, AS_SHIPPED = ("followspot", "defaults"), ("YOLOX-nano file", "416 px")
NOT_PEERS = ("followspot", "Blacked out")

Name = tuple[str, str]


@dataclass(frozen=True)
class Figure:
    f1: float
    cpu_ms: float
    spread: float
    """The range of the repeats' times, over their median."""


def main(
    shared: Path = Path("../shared"), repeats: int = 3, picture: Path = Path("docs/speed.png")
) -> None:
    figures, decoding_ms = {}, {}
    with tempfile.TemporaryDirectory() as scratch:
        free = with_free_size(shared / "models/yolox_nano.onnx", Path(scratch))
        for clip in (*LABELLED, "room"):
            path = shared / f"data/video/{clip}.mp4"
            runs = [race(path, line_up(shared, free, clip)) for _ in track(range(repeats), clip)]
            decoding_ms[clip] = statistics.median(ms for _, ms in runs)
            figures[clip] = summarise(path, [entries for entries, _ in runs])
    report(figures, decoding_ms)
    draw(figures, picture)


def line_up(shared: Path, free: Path, clip: str) -> list[Cascade | Peer]:
    models = shared / "models"
    essential = [Cascade(OURS[1]), Peer(AS_SHIPPED[0], models / "yolox_nano.onnx", 416)]
    essential += [Cascade("no mask", mask=False), Cascade("following", follow="nearest")]
    if clip not in LABELLED:
        return essential
    return [
        *essential,
        Cascade("no hints", hints=False),
        Cascade("YOLOX-nano inside", detector=str(free)),
        Peer(NOT_PEERS[1], free, 416, black_out=True),
        *(Peer("YOLOX-nano", free, side) for side in (192, 256, 320, 416)),
        Peer("YOLO11n", models / "yolo11n_320.onnx", 320),
        Peer("YOLO26n", models / "yolo26n_640.onnx", 640),
    ]


def race(path: Path, contestants: list[Cascade | Peer]) -> tuple[list[Entry], float]:
    """Return every entry, and the milliseconds a frame that decoding took."""
    decoding_s, count = 0.0, 0
    with closing(open_source(path)) as source:
        while True:
            started_s = time.process_time()
            frames = list(itertools.islice(iter(source.read, None), TURN_FRAMES))
            for frame in frames:
                frame.image()
            decoding_s, count = decoding_s + time.process_time() - started_s, count + len(frames)
            if not frames:
                entries = [entry for contestant in contestants for entry in contestant.entries]
                return entries, decoding_s / count * 1000
            for contestant, frame in itertools.product(contestants, frames):
                contestant.process(frame)


def summarise(path: Path, runs: list[list[Entry]]) -> dict[Name, Figure]:
    truths = read_mot(path.with_suffix(".gt.txt")) if path.stem in LABELLED else None
    figures = {}
    for repeats in zip(*runs, strict=True):
        entry, f1 = repeats[0], float("nan")
        if truths:
            f1 = max(
                score(
                    (rows[rows[:, 4] >= lowest, :4], truths[i])
                    for i, rows in enumerate(entry.found)
                ).f1
                for lowest in entry.thresholds
            )
        times_ms = [each.cpu_s / len(each.found) * 1000 for each in repeats]
        middle = statistics.median(times_ms)
        figures[entry.family, entry.setting] = Figure(
            f1, middle, (max(times_ms) - min(times_ms)) / middle
        )
    return figures


def report(figures: dict[str, dict[Name, Figure]], decoding_ms: dict[str, float]) -> None:
    for clip, table in figures.items():
        print(f"\n{clip}; decoding takes {decoding_ms[clip]:.2f} ms a frame more")
        for name, each in table.items():
            print(
                f"  {' '.join(name):40} F1 {each.f1:.3f} {each.cpu_ms:6.2f} ms, "
                f"spread {each.spread:.0%}"
            )
        ours, rivals = table[OURS], [AS_SHIPPED]
        peers = [name for name in table if name[0] not in NOT_PEERS]
        if as_good := [name for name in peers if table[name].f1 >= ours.f1 - 0.01]:
            rivals.append(min(as_good, key=lambda name: table[name].cpu_ms))
        for name in rivals:
            theirs_ms, extra_ms = table[name].cpu_ms, decoding_ms[clip]
            ratios = theirs_ms / ours.cpu_ms, (theirs_ms + extra_ms) / (ours.cpu_ms + extra_ms)
            print(
                f"  against {' '.join(name)}: {ratios[0]:.2f} times; {ratios[1]:.2f} with decoding"
            )


def draw(figures: dict[str, dict[Name, Figure]], path: Path) -> None:
    with plot(path, "CPU ms a frame (geometric mean of three clips)", "F1 (mean)") as axes:
        for family, names in itertools.groupby(sorted(figures[LABELLED[0]]), lambda name: name[0]):
            points = {
                name: (
                    statistics.geometric_mean(figures[clip][name].cpu_ms for clip in LABELLED),
                    statistics.mean(figures[clip][name].f1 for clip in LABELLED),
                )
                for name in names
            }
            ours = family == OURS[0]
            axes.scatter(*zip(*points.values(), strict=True), 45 if ours else 16, label=family)
            for name in points if ours else ():
                axes.annotate(name[1], points[name], (5, 3), textcoords="offset points", fontsize=7)
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")


if __name__ == "__main__":
    typer.run(main)

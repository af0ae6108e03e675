"""`followspot train` and `followspot export`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from followspot.errors import SettingsError

Kind = Annotated[Literal["segmenter", "detector"], Argument(help="Which model.")]
Labels = Annotated[
    Path, Argument(help="COCO JSON, with its pictures in the folder of the same name beside it.")
]


@contextmanager
def _training_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise SettingsError(
            f"{error.name} is missing; training has its own environment, which "
            "`make .venv-training/installed` sets up"
        ) from error


def train(
    kind: Kind,
    labels: Labels,
    steps: Annotated[int, Option(min=1, help="The step to end at.")] = 30_000,
    folder: Annotated[
        Path | None,
        Option(help="For checkpoints; a run resumes from it.", show_default="runs/KIND"),
    ] = None,
    teacher: Annotated[Path | None, Option(help="A YOLOX-nano ONNX file to distil from.")] = None,
    start_from: Annotated[Path | None, Option(help="A .safetensors file to fine-tune.")] = None,
    box_loss: Annotated[Literal["iou", "giou", "diou", "ciou", "iiou"], Option()] = "iiou",
    seed: Annotated[int, Option(min=0)] = 0,
    threads: Annotated[int, Option(min=1)] = 1,
    workers: Annotated[int, Option(min=0, help="Processes that prepare batches.")] = 0,
) -> None:
    """Train a model on labelled pictures."""
    with _training_extra():
        from followspot.training.train import train

    folder = folder or Path("runs", kind)
    train(
        kind,
        labels,
        folder,
        steps=steps,
        teacher=teacher,
        start_from=start_from,
        box_loss=box_loss,
        seed=seed,
        threads=threads,
        workers=workers,
    )
    print(f"Wrote {folder / 'weights.safetensors'}")


def export(
    kind: Kind,
    trained: Annotated[Path, Argument(help="The weights.safetensors of a run.")],
    labels: Labels,
    folder: Annotated[Path, Option(help="Where the model's files go.")] = Path("runs/exported"),
) -> None:
    """Export trained weights, calibrating int8 on LABELS, and check them against PyTorch."""
    with _training_extra():
        from followspot.training.export import export

    for name, agreement in export(kind, trained, labels, folder).items():
        print(f"Wrote {folder / name}, which agrees with PyTorch to {agreement:.3f}")

"""The commands, and the one place where an error becomes a line and an exit status."""

import logging
import os
import sys
from typing import TYPE_CHECKING, Any, NoReturn

import typer

from followspot.cli import bench, options, simulate, training, workshop
from followspot.errors import FollowspotError

if TYPE_CHECKING:
    from followspot.runtime.settings import Settings

app = typer.Typer(help="See people, and follow one.", add_completion=False)


def _settings(context: typer.Context, **defaults: Any) -> "Settings":
    from followspot.runtime.config import load_settings

    flags = {name: value for name, value in context.params.items() if name != "supervised"}
    return load_settings(flags.pop("config"), flags, defaults)


@app.command()
def run(
    context: typer.Context,
    source: options.SourceOrRoom = None,
    out: options.Out = None,
    video: options.Video = None,
    follow: options.Follow = None,
    duration: options.Duration = None,
    serial: options.Serial = None,
    min_score: options.MinScore = None,
    detector: options.Detector = None,
    segmenter: options.Segmenter = None,
    provider: options.Provider = None,
    threads: options.Threads = None,
    port: options.Port = None,
    config: options.Config = None,
) -> None:
    """Run the three services, and follow the nearest person."""
    from followspot.cli.supervisor import supervise

    supervise(_settings(context, follow="nearest"))


@app.command()
def detect(
    context: typer.Context,
    source: options.Source = None,
    out: options.Out = None,
    video: options.Video = None,
    follow: options.Follow = None,
    duration: options.Duration = None,
    min_score: options.MinScore = None,
    detector: options.Detector = None,
    segmenter: options.Segmenter = None,
    provider: options.Provider = None,
    threads: options.Threads = None,
    config: options.Config = None,
) -> None:
    """Find and track people in one process. Prints JSON Lines unless --out is given."""
    from followspot.cli.detect import detect_to_outputs

    detect_to_outputs(_settings(context))


@app.command(rich_help_panel="One service")
def segmentation(
    context: typer.Context,
    source: options.SourceOrRoom = None,
    duration: options.Duration = None,
    segmenter: options.Segmenter = None,
    threads: options.Threads = None,
    detection: options.Detection = None,
    port: options.Port = None,
    config: options.Config = None,
    supervised: options.Supervised = False,
) -> None:
    """Read the camera, and stream the mask and its regions to detection."""
    from followspot.cli.hosting import host
    from followspot.segmentation.service import SegmentationService
    from followspot.segmentation.sources import Source, open_source

    settings = _settings(context)

    def opened() -> Source:
        if settings.source is not None:
            return open_source(settings.source, settings.duration)
        from followspot.sim.camera import open_room

        return open_room(settings)

    host(SegmentationService(settings, opened), settings.port, supervised=supervised)


@app.command(rich_help_panel="One service")
def detection(
    context: typer.Context,
    out: options.Out = None,
    video: options.Video = None,
    follow: options.Follow = None,
    min_score: options.MinScore = None,
    detector: options.Detector = None,
    provider: options.Provider = None,
    threads: options.Threads = None,
    port: options.Port = None,
    config: options.Config = None,
    supervised: options.Supervised = False,
) -> None:
    """Find and track people in the regions, and publish the results."""
    from followspot.cli.hosting import host
    from followspot.detection.service import DetectionService

    settings = _settings(context, follow="nearest")
    host(DetectionService(settings), settings.port, supervised=supervised)


@app.command(rich_help_panel="One service")
def control(
    context: typer.Context,
    serial: options.Serial = None,
    follow: options.Follow = None,
    detection: options.Detection = None,
    port: options.Port = None,
    config: options.Config = None,
    supervised: options.Supervised = False,
) -> None:
    """Drive the robot after the target."""
    from followspot.cli.hosting import host
    from followspot.control.service import ControlService
    from followspot.sim.service import SimulatedControlService

    settings = _settings(context, follow="nearest")
    service = (
        SimulatedControlService(settings)
        if settings.serial is None
        else ControlService(settings, settings.serial)
    )
    host(service, settings.port, supervised=supervised)


app.command()(bench.bench)
app.command(rich_help_panel="The robot")(simulate.sim)
app.command(rich_help_panel="The robot")(workshop.doctor)
app.command(rich_help_panel="The robot")(workshop.tune)
app.command(rich_help_panel="Training")(training.train)
app.command(rich_help_panel="Training")(training.export)
app.command("eval", rich_help_panel="Training")(training.evaluate)
app.command(rich_help_panel="Training")(training.anchors)


def main() -> NoReturn:
    # These are read when the libraries load. Left alone, each starts a pool of busy threads, or
    # prints what we report better.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    logging.basicConfig(format="followspot: warning: %(message)s")
    try:
        status = app(sys.argv[1:] or ["--help"], prog_name="followspot", standalone_mode=False)
    except FollowspotError as error:
        status = _complain(str(error), 1)
    except typer.TyperException as error:
        status = _complain(error.format_message(), error.exit_code)
    # A thread may be stuck in a hung camera or a model's loading; waiting for it would hang too.
    sys.stdout.flush()
    os._exit(int(status or 0))


def _complain(message: str, status: int) -> int:
    print("followspot:", *message.splitlines(), file=sys.stderr, flush=True)
    return status

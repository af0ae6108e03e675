"""`followspot detect`: the pipeline, from a source to the outputs."""

import signal
import sys
from contextlib import closing, suppress

from followspot.cli.display import Display
from followspot.errors import SettingsError
from followspot.pipeline import Pipeline
from followspot.runtime.settings import Settings
from followspot.segmentation.sources import open_source
from followspot.sinks.outputs import Outputs
from followspot.sinks.tally import Tally
from followspot.sinks.writers import Writers


def detect_to_outputs(settings: Settings) -> None:
    if settings.source is None:
        raise SettingsError("detect needs a SOURCE, such as clip.mp4, or 0 for a webcam")
    for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(signal_number, _interrupt)
    tally, dropped = Tally(), 0
    lines_on_screen = not settings.out and sys.stdout.isatty()
    display = Display(settings, quiet=lines_on_screen)
    with (
        suppress(KeyboardInterrupt),
        Outputs(settings) as outputs,
        Writers(outputs.paths, or_print=True) as writers,
        display,
        closing(open_source(settings.source, settings.duration)) as source,
    ):
        pipeline = Pipeline(settings, with_pictures=writers.wants_pictures)
        for frame in iter(source.read, None):
            packet, result = pipeline.process(frame)
            writers.write(packet, result)
            outputs.note_frame(live=frame.info.origin.live)
            tally.add(result, frame.info.origin)
            dropped = source.dropped
            display.update(tally.figures() | {"length": source.length})
    if settings.out or settings.video:
        display.summarise(tally.figures() | {"dropped": dropped})


def _interrupt(signal_number: int, _: object) -> None:
    """Interrupt once; a second Ctrl-C must not cut short the closing of the outputs."""
    signal.signal(signal_number, signal.SIG_IGN)
    raise KeyboardInterrupt

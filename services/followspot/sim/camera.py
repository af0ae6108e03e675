"""The simulated robot's camera, as a source of frames."""

import functools
from collections.abc import Generator

import grpc

from followspot.runtime.addresses import grpc_address
from followspot.runtime.settings import Settings
from followspot.segmentation.sources import Capture, Feed
from followspot.segmentation.sources.feed import StalledError
from followspot.sim.eyes import NAME
from followspot.sim.messages import decode_scene
from followspot.sim.render import SIZE, Renderer
from followspot.vision.records import Origin
from followspot.wire.link import CHANNEL_OPTIONS
from followspot.wire.simulator_pb2 import WatchSceneRequest
from followspot.wire.simulator_pb2_grpc import SimulatorStub


def open_room(settings: Settings) -> Feed:
    renderer = Renderer(settings.camera)
    address = grpc_address("control", settings.port)
    return Feed(NAME, lambda: _captures(address, renderer), settings.duration)


def _captures(address: str, renderer: Renderer) -> Generator[Capture]:
    with grpc.insecure_channel(address, CHANNEL_OPTIONS) as channel:
        try:
            for message in SimulatorStub(channel).WatchScene(
                WatchSceneRequest(), wait_for_ready=True
            ):
                image = functools.cache(functools.partial(renderer.render, decode_scene(message)))
                yield Capture(Origin.SIMULATOR, *SIZE, image)
        except grpc.RpcError as error:
            raise StalledError(f"{NAME}: control has no simulated robot at {address}") from error

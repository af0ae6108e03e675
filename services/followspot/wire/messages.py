"""Records to and from gRPC messages. Capture times cross the wire on detection's clock."""

import math
import os

import numpy as np

from followspot.runtime.settings import CameraSettings
from followspot.vision.arrays import Image
from followspot.vision.camera import Camera
from followspot.vision.records import Advice, FrameInfo, Hint, Needs, Origin, Packet, Region, Report
from followspot.vision.results import Box, Person, Result
from followspot.wire import detection_pb2 as pb

MOST_REGIONS = 256
MOST_REGION_PIXELS = 4_200_000
MOST_REGION_SIDE = 4096


def encode_packet(packet: Packet, clock_offset_s: float) -> pb.Frame:
    message = pb.Frame(info=_encode_info(packet.info, clock_offset_s), new_scene=packet.new_scene)
    for region in packet.regions:
        _fill(message.regions.add(box=_encode_box(region.xyxy)).pixels, region.pixels)
    if packet.mask is not None:
        message.mask.height, message.mask.width = packet.mask.shape
        message.mask.data = np.packbits(packet.mask).tobytes()
    if packet.picture is not None:
        _fill(message.picture, packet.picture)
    return message


def decode_packet(message: pb.Frame) -> Packet:
    """Raise ValueError if the message contradicts itself."""
    info = _decode_info(message.info, 0)
    sides = [(each.pixels.width, each.pixels.height) for each in message.regions]
    if (
        len(sides) > MOST_REGIONS
        or sum(map(math.prod, sides)) > MOST_REGION_PIXELS
        or any(max(each) > MOST_REGION_SIDE for each in sides)
    ):
        raise ValueError("the regions are over the limits")
    return Packet(
        info,
        tuple(_decode_region(region, info) for region in message.regions),
        _decode_mask(message.mask) if message.HasField("mask") else None,
        message.new_scene,
        _decode_pixels(message.picture) if message.HasField("picture") else None,
    )


def encode_needs(needs: Needs) -> pb.Reply:
    width, height = needs.fixed_size or (0, 0)
    return pb.Reply(wants_pictures=needs.pictures, fixed_width=width, fixed_height=height)


def decode_needs(message: pb.Reply) -> Needs:
    size = (message.fixed_width, message.fixed_height)
    return Needs(message.wants_pictures, size if all(size) else None)


def encode_advice(advice: Advice) -> pb.Reply:
    hints = [
        pb.Hint(
            time_s=hint.time_s,
            box=_encode_box(hint.box),
            velocity_x_px_s=hint.velocity_px_s[0],
            velocity_y_px_s=hint.velocity_px_s[1],
            doubt_px_s=hint.doubt_px_s,
            urgent=hint.urgent,
        )
        for hint in advice.hints
    ]
    return pb.Reply(frame=advice.frame, hints=hints)


def decode_advice(message: pb.Reply) -> Advice:
    hints = (
        Hint(
            hint.time_s,
            _decode_box(hint.box),
            (hint.velocity_x_px_s, hint.velocity_y_px_s),
            hint.doubt_px_s,
            hint.urgent,
        )
        for hint in message.hints
    )
    return Advice(message.frame, tuple(hints))


def encode_report(report: Report) -> pb.Result:
    result = report.result
    size = (result.width, result.height)
    info = FrameInfo(
        result.source, report.origin, result.frame, result.time_s, report.captured_s, *size
    )
    return pb.Result(
        info=_encode_info(info, 0),
        people=map(_encode_person, result.people),
        target=result.target,
        epoch=report.epoch,
        unreported=map(_encode_person, report.unreported),
    )


def decode_report(message: pb.Result, clock_offset_s: float, mounting: CameraSettings) -> Report:
    info = _decode_info(message.info, clock_offset_s)
    camera = mounting.at(info.width, info.height)
    people = tuple(_decode_person(person, camera) for person in message.people)
    target = message.target if message.HasField("target") else None
    result = Result(info.source, info.index, info.time_s, info.width, info.height, people, target)
    unreported = tuple(_decode_person(person, camera) for person in message.unreported)
    return Report(result, info.origin, info.captured_s, message.epoch, unreported)


def _encode_info(info: FrameInfo, clock_offset_s: float) -> pb.FrameInfo:
    return pb.FrameInfo(
        source=os.fsencode(info.source),
        origin=pb.Origin.ValueType(info.origin.value),
        index=info.index,
        time_s=info.time_s,
        captured_s=info.captured_s + clock_offset_s,
        width=info.width,
        height=info.height,
    )


def _decode_info(message: pb.FrameInfo, clock_offset_s: float) -> FrameInfo:
    if not (
        message.width and message.height and math.isfinite(message.time_s + message.captured_s)
    ):
        raise ValueError("a frame needs a size and finite times")
    return FrameInfo(
        os.fsdecode(message.source),
        Origin(message.origin),
        message.index,
        message.time_s,
        message.captured_s - clock_offset_s,
        message.width,
        message.height,
    )


def _fill(raster: pb.Raster, image: Image) -> None:
    """In place, since a message that is passed to another's constructor is copied."""
    raster.width, raster.height, raster.data = image.shape[1], image.shape[0], image.tobytes()


def _decode_pixels(raster: pb.Raster) -> Image:
    if not (raster.width and raster.height):
        raise ValueError("a raster is empty")
    return np.frombuffer(raster.data, np.uint8).reshape(raster.height, raster.width, 3)


def _decode_mask(raster: pb.Raster) -> Image:
    cells = raster.width * raster.height
    if not cells or len(raster.data) != math.ceil(cells / 8):
        raise ValueError("the mask's size does not match its data")
    bits = np.unpackbits(np.frombuffer(raster.data, np.uint8), count=cells)
    return bits.reshape(raster.height, raster.width)


def _decode_region(region: pb.Region, info: FrameInfo) -> Region:
    x1, y1, x2, y2 = _decode_box(region.box)
    if not (0 <= x1 <= x2 - 1 < info.width and 0 <= y1 <= y2 - 1 < info.height):
        raise ValueError("a region is outside its frame")
    return Region((int(x1), int(y1), int(x2), int(y2)), _decode_pixels(region.pixels))


def _encode_person(person: Person) -> pb.Person:
    box = _encode_box(person.box)
    return pb.Person(
        id=person.id,
        box=box,
        score=person.score,
        unseen_s=person.unseen_s,
        position_m=person.position_m,
    )


def _decode_person(person: pb.Person, camera: Camera) -> Person:
    return Person(person.id, _decode_box(person.box), person.score, person.unseen_s, camera)


def _encode_box(box: Box) -> pb.Box:
    return pb.Box(x1=box[0], y1=box[1], x2=box[2], y2=box[3])


def _decode_box(box: pb.Box) -> Box:
    return box.x1, box.y1, box.x2, box.y2

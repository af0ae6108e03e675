"""The controller, the serial protocol and the robot's physics together, in simulated time."""

import dataclasses
import math

import numpy as np
import pytest

from followspot import Person, Result
from followspot.control.mecanum import jacobian
from followspot.control.ranging import locate
from followspot.control.safety import State
from followspot.control.wheels import Wheels
from followspot.pipeline import Pipeline
from followspot.runtime.settings import CameraSettings, RobotSettings, Settings
from followspot.segmentation.sources import Capture
from followspot.sim import figure
from followspot.sim.board import Board
from followspot.sim.render import Renderer
from followspot.sim.scene import DEMO_START, Walker, demo_walkers
from followspot.vision.camera import Pose
from followspot.vision.records import Origin, Report
from followspot.wire.serial_frames import Command, encode
from support.world import World

WIDE = CameraSettings()
NARROW = CameraSettings(fov_deg=45)
SIZES = {WIDE: (640, 480), NARROW: (640, 414)}  # 90 by 74 degrees, and 45 by 30


def true_box(camera, robot, walker, scale=1):
    points = figure.parts(walker)[0].reshape(-1, 3)
    points[:, 2] *= scale * 1.7 / points[:, 2].max()
    seen = camera.view(robot, points)
    if seen[:, 2].min() < 0.01:
        return None
    pixels = camera.project(seen).clip(0, (camera.width, camera.height))
    low, high = pixels.min(axis=0), pixels.max(axis=0)
    return (*low.tolist(), *high.tolist()) if (high - low).min() > 2 else None


class PerfectEyes:
    """Reports true boxes. The walker whose `looks` is 0 is the target."""

    def __init__(self, mounting):
        self.camera, self.origin = mounting.at(*SIZES[mounting]), Origin.CAMERA
        self.frozen, self.unseen_s, self.epoch = False, 0, 0

    def __call__(self, scene, time_s):
        boxes = {each.looks: true_box(self.camera, scene.robot, each) for each in scene.walkers}
        people = tuple(Person(i, box, 0.9, self.unseen_s) for i, box in boxes.items() if box)
        size = (self.camera.width, self.camera.height)
        result = Result("test", 0, time_s, *size, people, 0 if boxes.get(0) else None)
        return None if self.frozen else Report(result, self.origin, time_s, self.epoch)


def armed(walk, mounting=WIDE, **settings):
    eyes = PerfectEyes(mounting)
    world = World(Settings(camera=mounting, **settings), walk, eyes)
    world.run(0.5)
    world.controller.arm(0)
    return world, eyes


def at(x_m, y_m=0, looks=0):
    return Walker(Pose(x_m, y_m, 0), looks=looks)


def walking_away(time_s):
    return (at(1.5 + 0.5 * time_s),)


def range_m(moment, walker=0):
    person = moment.scene.walkers[walker].pose
    return math.hypot(*moment.scene.robot.to_local(person.x_m, person.y_m))


def rms(values):
    return math.sqrt(np.mean(np.square(values)))


def still(moments):
    return all(moment.duties == (0, 0, 0, 0) for moment in moments)


def test_the_kinematics_match_the_published_vector():
    assert jacobian(RobotSettings()) @ (0.5, 0.2, 1) == pytest.approx((3.25, 21.75, 11.75, 13.25))


def test_the_demo_through_the_real_models():
    settings = Settings(follow="nearest")
    pipeline, renderer, frames = Pipeline(settings), Renderer(WIDE.at(640, 480)), iter(range(999))

    def eyes(scene, time_s):
        capture = Capture.of(renderer.render(scene), Origin.SIMULATOR)
        _, result = pipeline.process(capture.numbered("room", next(frames), time_s))
        return Report(result, Origin.SIMULATOR, time_s, 0)

    world = World(settings, demo_walkers, eyes, start=DEMO_START)
    world.run(0.2)
    world.controller.arm(0)
    moments = world.run(29.8)
    assert rms([range_m(each) - 1.5 for each in moments if each.scene.walkers]) < 0.2
    assert max(each.speed_m_s for each in moments if each.time_s > 26) < 0.02
    assert moments[-1].state is State.WAITING
    assert still(moments[-25:])


def test_it_holds_its_distance_and_heading():
    moments = armed(walking_away)[0].run(10)[-200:]
    assert rms([range_m(each) - 1.5 for each in moments]) < 0.1
    assert max(abs(each.scene.robot.yaw_rad) for each in moments) < math.radians(0.5)


def test_a_wheel_loop_settles_without_overshoot():
    board, wheels, speeds = Board(RobotSettings(), Pose()), Wheels(), [np.zeros(4)]
    board.receive(encode(Command(0, 0, (0, 0, 0, 0))))
    for step in range(1, 50):
        before, duties = board.chassis.wheels_rad, wheels.step([15] * 4, speeds[-1].tolist())
        board.run_until(step * 0.02 - 0.01)
        board.receive(encode(Command(step, board.time_ms, duties)))
        board.run_until(step * 0.02)
        speeds.append((board.chassis.wheels_rad - before) / 0.02)
    assert np.max(speeds) < 15 * 1.05
    assert np.array(speeds[15:]) == pytest.approx(15, rel=0.05)


@pytest.mark.parametrize(("serial", "top_m_s"), [("/dev/robot", 0.6), (None, 1.2)])
def test_top_speed(serial, top_m_s):
    moments = armed(lambda _: (at(8),), serial=serial)[0].run(3)
    assert max(each.speed_m_s for each in moments) == pytest.approx(top_m_s, rel=0.04)


def test_it_stays_still_until_armed():
    assert still(World(Settings(), walking_away, PerfectEyes(WIDE)).run(3))


@pytest.mark.parametrize("change", [{"frozen": True}, {"unseen_s": 0.1}])
def test_it_brakes_when_detections_stop(change):
    world, eyes = armed(walking_away)
    assert world.run(3)[-1].speed_m_s > 0.4
    vars(eyes).update(change)
    moments = world.run(4)
    assert still(moments[21:35])
    assert max(abs(each.speed_m_s) for each in moments[45:]) < 0.02


def test_a_predicted_box_never_starts_it():
    world, eyes = armed(lambda _: (at(4),))
    eyes.unseen_s = 0.01
    world.run(0.1)
    world.controller.arm(0)
    assert still(world.run(2))


def test_a_stop_resets_every_integrator():
    """However wound up the loops were, the first command afterwards is a gentle one."""
    world, eyes = armed(walking_away)
    world.run(4)
    eyes.frozen = True
    world.run(1.5)
    eyes.frozen = False
    first = next(each.duties for each in world.run(1) if any(each.duties))
    assert max(map(abs, first)) < 40


@pytest.mark.parametrize(
    "change", [{"origin": Origin.VIDEO}, {"origin": Origin.SIMULATOR}, {"epoch": 1}]
)
def test_a_file_or_a_new_camera_disarms_a_real_robot(change):
    world, eyes = armed(walking_away, serial="/dev/robot")
    world.run(2)
    vars(eyes).update(change)
    moments = world.run(2)
    assert moments[-1].state is State.FAULT
    assert still(moments[8:])


@pytest.mark.parametrize("mounting", [WIDE, NARROW])
@pytest.mark.parametrize("beside_m", [0, 0.3])
def test_it_stops_short_of_a_bystander(mounting, beside_m):
    def walk(time_s):
        return (at(4 + time_s), *([at(4, beside_m, looks=1)] if time_s > 1.5 else []))

    moments = [each for each in armed(walk, mounting)[0].run(8) if len(each.scene.walkers) == 2]
    assert max(each.speed_m_s for each in moments) > 0.5
    assert min(range_m(each, walker=1) for each in moments) > 0.8


def test_it_reverses_only_over_what_it_has_just_driven():
    def there_and_back(time_s):
        return (at(np.interp(time_s, (1, 5, 7, 12), (1.5, 3.5, 3.5, 2))),)

    path_m = np.array([each.scene.robot.x_m for each in armed(there_and_back)[0].run(14)])
    assert 0.25 < path_m.max() - path_m[-1] <= 0.5
    unmoved = armed(lambda _: (at(1.0),))[0].run(3)
    assert min(each.scene.robot.x_m for each in unmoved) > -0.01


@pytest.mark.parametrize("true_m", [1.0, 1.5, 2.5, 4])
def test_range_with_the_head_in_or_out_of_view(true_m):
    camera = WIDE.at(640, 480)
    place = locate(true_box(camera, Pose(), at(true_m, 0.4)), camera)
    assert (place.ahead_m, place.left_m) == pytest.approx((true_m, 0.4), rel=0.1)


@pytest.mark.parametrize("mounting", [WIDE, NARROW])
@pytest.mark.parametrize("scale", [0.55, 0.8, 1.15])
@pytest.mark.parametrize("true_m", [0.4, 0.6, 0.8, 1.2, 2, 4])
def test_nobody_is_nearer_than_safety_believes(mounting, scale, true_m):
    camera = mounting.at(*SIZES[mounting])
    place = locate(true_box(camera, Pose(), at(true_m), scale), camera)
    assert place.nearest_m <= true_m * 1.03


def test_the_board_brakes_when_commands_stop_and_refuses_late_ones():
    board, drive = Board(RobotSettings(), Pose()), Command(2, 0, (99, 99, 99, 99))
    board.receive(encode(drive))
    assert not any(board.duties), "a link starts with a braking command"
    board.receive(encode(Command(1, 0, (0, 0, 0, 0))) + encode(drive))
    board.run_until(0.195)
    assert board.duties == drive.duties
    board.run_until(0.2)
    assert not any(board.duties)
    board.receive(encode(Command(3, 200, (0, 0, 0, 0))))
    board.receive(encode(dataclasses.replace(drive, sequence=4)))
    assert not any(board.duties)

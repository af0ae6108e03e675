"""The real firmware under simavr, with the same face as the simulated board."""

import math
import subprocess

GYRO, SERVOS = 0x68, 0x40
# The ATmega2560's data space. For pins 5 to 8: the timer's control register, the bit in it that
# connects the pin, the compare register, and the pin's own port and bit.
PORT_A, PORT_C = 0x22, 0x28
PWM = [
    (0x90, 7, 0x98, 0x2E, 3),
    (0xA0, 7, 0xA8, 0x102, 3),
    (0xA0, 5, 0xAA, 0x102, 4),
    (0xA0, 3, 0xAC, 0x102, 5),
]
STANDBY_BIT, STOP_BIT, ALARM_BIT = 7, 6, 5
QUADRATURE = (0b00, 0b01, 0b11, 0b10)


class Firmware:
    def __init__(self, build):
        command = [build / "emulator", build / "followspot.elf"]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        while self._process.stdout.readline().strip() != "ready":
            assert self._process.poll() is None
        self._time_us, self._counts, self._sent = 0, [0] * 4, b""
        for bit in range(8):
            self.ask("pin", ord("K"), bit, 0)
        self.ask("set", GYRO, 0x6B, 0x40)  # both chips start asleep
        self.ask("set", SERVOS, 0x00, 0x11)
        self.stop_pressed, self.battery_v = False, 12.0

    def close(self):
        self._process.communicate()

    def ask(self, *words):
        print(*words, file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        assert answer, "the firmware crashed"
        return bytes.fromhex(answer)

    def receive(self, data):
        self.ask("send", *data)

    def run_until(self, time_s):
        self._run(max(round(time_s * 1e6) - self._time_us, 0))
        sent, self._sent = self._sent, b""
        return sent

    def reset(self):
        self.ask("reset")

    def turn_wheels(self, edges, edge_us=140):
        """At the motors' top speed, each encoder gives an edge every 140 µs."""
        for step in range(max(map(abs, edges))):
            for wheel, count in enumerate(edges):
                if step < abs(count):
                    self._counts[wheel] += 1 if count > 0 else -1
                    levels = QUADRATURE[self._counts[wheel] % 4]
                    self.ask("pin", ord("K"), 2 * wheel, levels & 1)
                    self.ask("pin", ord("K"), 2 * wheel + 1, levels >> 1)
                self._run(edge_us // 4)

    def spin(self, deg_s):
        """Give the reading for the range that the firmware chose."""
        per_deg_s = 131 / 2 ** (self.ask("get", GYRO, 0x1B)[0] >> 3)
        for i, byte in enumerate(round(deg_s * per_deg_s).to_bytes(2, "big", signed=True)):
            self.ask("set", GYRO, 0x47 + i, byte)

    @property
    def duties(self):
        directions = self._peek(PORT_A)
        if not self._bit(PORT_C, STANDBY_BIT):
            return (0, 0, 0, 0)
        return tuple(
            ((directions >> 2 * wheel & 1) - (directions >> 2 * wheel + 1 & 1))
            * (self._peek(compare) if self._bit(control, connected) else 255 * self._bit(port, bit))
            for wheel, (control, connected, compare, port, bit) in enumerate(PWM)
        )

    @property
    def shorted(self):
        """The drivers are on with both inputs high, which brakes; otherwise a motor coasts."""
        return self._peek(PORT_A) == 0xFF and self._bit(PORT_C, STANDBY_BIT)

    @property
    def alarm(self):
        return self._bit(PORT_C, ALARM_BIT)

    @property
    def gimbal_rad(self):
        """For servos that turn half a circle between 500 and 2500 µs."""
        tick_us = (self.ask("get", SERVOS, 0xFE)[0] + 1) / 25
        ticks = (self.ask("get", SERVOS, at) + self.ask("get", SERVOS, at + 1) for at in (8, 12))
        return tuple(
            (int.from_bytes(each, "little") * tick_us - 1500) / 2000 * math.pi for each in ticks
        )

    stop_pressed = property(None, lambda self, on: self.ask("pin", ord("C"), STOP_BIT, int(on)))
    gyro_lost = property(None, lambda self, lost: self.ask("plug", GYRO, int(not lost)))
    battery_v = property(
        None, lambda self, volts: self.ask("adc", round(volts * 1000 * 2.2 / 12.2))
    )

    def _run(self, microseconds):
        self._sent += self.ask("run", microseconds)
        self._time_us += microseconds

    def _peek(self, address):
        return self.ask("peek", address)[0]

    def _bit(self, address, bit):
        return self._peek(address) >> bit & 1

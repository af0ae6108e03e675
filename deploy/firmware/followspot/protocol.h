// The frames on the serial line; docs/robot.md describes them. Both boards are little-endian.
#pragma once
#include "pins.h"

constexpr uint8_t VERSION = 1, COMMAND_KIND = 1, TELEMETRY_KIND = 2;
constexpr uint32_t BAUD = 115200, PERIOD_MS = 20, COMMAND_TIMEOUT_MS = 200;
constexpr int16_t FULL_DUTY = 255;

enum Status : uint8_t { LINKED = 1, STOP_LATCHED = 2, STOP_PRESSED = 4, BATTERY_LOW = 8, GYRO_LOST = 16 };

struct __attribute__((packed)) Command {
  uint8_t version, kind;
  uint16_t sequence;
  uint32_t answers_ms;
  int16_t duties[WHEELS];
  int16_t gimbal_mrad[2];
  uint8_t release;
  uint16_t crc;
};

struct __attribute__((packed)) Telemetry {
  uint8_t version, kind;
  uint16_t sequence;
  uint32_t time_ms;
  uint16_t counts[WHEELS];
  int16_t yaw_rate_mrad_s;
  uint16_t battery_mv;
  uint8_t status;
  uint16_t crc;
};

// Takes the next byte from the line. True when it completes an undamaged command.
bool parse(uint8_t byte, Command &command);

// Fills in the version, the kind and the CRC, and writes the frame.
void send(Telemetry &telemetry);

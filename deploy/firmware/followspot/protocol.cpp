#include "protocol.h"

namespace {

// CRC-16/CCITT-FALSE.
uint16_t crc16(const uint8_t *bytes, uint8_t length) {
  uint16_t crc = 0xFFFF;
  while (length--) {
    crc ^= uint16_t(*bytes++) << 8;
    for (uint8_t bit = 0; bit < 8; bit++) crc = crc & 0x8000 ? (crc << 1) ^ 0x1021 : crc << 1;
  }
  return crc;
}

// COBS makes a short frame one byte longer: a chain of distances, each standing in for a zero.
constexpr uint8_t FRAME = sizeof(Command) + 1;
uint8_t frame[FRAME];
uint8_t received = 0;

bool restore_zeros() {
  uint16_t at = 0;
  while (at < FRAME) {
    const uint8_t distance = frame[at];
    frame[at] = 0;
    at += distance;
  }
  return at == FRAME;
}

}  // namespace

bool parse(uint8_t byte, Command &command) {
  if (byte) {
    if (received < FRAME) frame[received] = byte;
    if (received <= FRAME) received++;  // one past the end means too long
    return false;
  }
  const bool whole = received == FRAME;
  received = 0;
  if (!whole || !restore_zeros()) return false;
  memcpy(&command, frame + 1, sizeof command);
  return command.version == VERSION && command.kind == COMMAND_KIND &&
         command.crc == crc16(frame + 1, sizeof command - sizeof command.crc);
}

void send(Telemetry &telemetry) {
  telemetry.version = VERSION;
  telemetry.kind = TELEMETRY_KIND;
  const uint8_t *bytes = reinterpret_cast<const uint8_t *>(&telemetry);
  telemetry.crc = crc16(bytes, sizeof telemetry - sizeof telemetry.crc);

  uint8_t line[sizeof telemetry + 3] = {};  // a zero, the first distance, the frame, a zero
  memcpy(line + 2, bytes, sizeof telemetry);
  for (uint8_t at = sizeof line - 2, next_zero = sizeof line - 1; at >= 1; at--) {
    if (line[at]) continue;
    line[at] = next_zero - at;
    next_zero = at;
  }
  Serial.write(line, sizeof line);
}

#include "wheels.h"

namespace {

volatile uint16_t counts[WHEELS];
uint8_t levels_before;

// Indexed by a wheel's levels before, times four, plus its levels now; A is the lower bit.
constexpr int8_t STEPS[16] = {0, 1, -1, 0, -1, 0, 0, 1, 1, 0, 0, -1, 0, -1, 1, 0};

inline uint8_t read_levels() {
#ifdef __AVR__
  return PINK;
#else
  uint8_t levels = 0;
  for (uint8_t line = 0; line < 2 * WHEELS; line++) levels |= digitalRead(PIN_ENCODER[line]) << line;
  return levels;
#endif
}

inline void count_edges() {
  uint8_t before = levels_before, now = levels_before = read_levels();
  for (uint8_t wheel = 0; before != now; wheel++, before >>= 2, now >>= 2) {
    counts[wheel] += STEPS[(before & 3) << 2 | (now & 3)];
  }
}

}  // namespace

#ifdef __AVR__
ISR(PCINT2_vect) { count_edges(); }
#endif

void begin_wheels() {
  for (uint8_t wheel = 0; wheel < WHEELS; wheel++) {
    pinMode(PIN_IN1[wheel], OUTPUT);
    pinMode(PIN_IN2[wheel], OUTPUT);
    drive(wheel, 0);
  }
  pinMode(PIN_STANDBY, OUTPUT);
  digitalWrite(PIN_STANDBY, HIGH);

  for (uint8_t pin : PIN_ENCODER) pinMode(pin, INPUT_PULLUP);
  levels_before = read_levels();
#ifdef __AVR__
  PCMSK2 = 0xFF;
  PCICR |= _BV(PCIE2);
#else
  for (uint8_t pin : PIN_ENCODER) attachInterrupt(digitalPinToInterrupt(pin), count_edges, CHANGE);
#endif
}

void drive(uint8_t wheel, int16_t duty) {
  digitalWrite(PIN_IN1[wheel], duty >= 0);  // both high is the TB6612's short brake
  digitalWrite(PIN_IN2[wheel], duty <= 0);
  analogWrite(PIN_PWM[wheel], abs(duty));
}

uint16_t encoder_count(uint8_t wheel) {
  noInterrupts();
  const uint16_t count = counts[wheel];
  interrupts();
  return count;
}

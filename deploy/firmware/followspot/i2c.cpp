#include "i2c.h"

#include <Wire.h>

namespace {

// MPU6050 registers, and our values: a 42 Hz filter, 500°/s, and the gyro's own clock.
constexpr uint8_t FILTER = 0x1A, RANGE = 0x1B, YAW_RATE = 0x47, POWER = 0x6B;
constexpr uint8_t FILTER_42_HZ = 3, RANGE_500 = 0x08, AWAKE = 1;
constexpr float MRAD_S_PER_UNIT = 1000 * DEG_TO_RAD / 65.5;

// PCA9685 registers, and our values: 4096 ticks in 20 ms, and addresses that advance.
constexpr uint8_t MODE = 0x00, FIRST_CHANNEL = 0x06, PRESCALE = 0xFE;
constexpr uint8_t ASLEEP = 0x10, RUNNING = 0x20, PRESCALE_50_HZ = 121;

int32_t rate_sum;
uint8_t rate_samples;

void write(uint8_t device, uint8_t first_register, const uint8_t *values, uint8_t length) {
  Wire.beginTransmission(device);
  Wire.write(first_register);
  Wire.write(values, length);
  Wire.endTransmission();
}

void write(uint8_t device, uint8_t one_register, uint8_t value) { write(device, one_register, &value, 1); }

// One or two registers, the first being the higher byte; or -1.
int32_t read(uint8_t device, uint8_t first_register, uint8_t length) {
  Wire.beginTransmission(device);
  Wire.write(first_register);
  if (Wire.endTransmission() || Wire.requestFrom(device, length) != length) return -1;
  int32_t value = 0;
  while (length--) value = value << 8 | Wire.read();
  return value;
}

}  // namespace

void begin_i2c() {
  Wire.begin();
  Wire.setClock(400000);
#ifdef __AVR__
  Wire.setWireTimeout(2000, true);  // or noise on the bus could hang the loop
#endif
}

void sample_gyro() {
  const int32_t reading = read(GYRO_ADDRESS, YAW_RATE, 2);
  if (reading < 0) return;
  rate_sum += int16_t(reading);
  rate_samples++;
}

bool take_yaw_rate(int16_t &mrad_s) {
  const bool awake = read(GYRO_ADDRESS, POWER, 1) == AWAKE, good = awake && rate_samples;
  if (!awake) {
    write(GYRO_ADDRESS, POWER, AWAKE);
    write(GYRO_ADDRESS, FILTER, FILTER_42_HZ);
    write(GYRO_ADDRESS, RANGE, RANGE_500);
  }
  mrad_s = good ? lround(rate_sum * MRAD_S_PER_UNIT / rate_samples) : 0;
  rate_sum = rate_samples = 0;
  return good;
}

void aim_servos(int16_t pan_mrad, int16_t tilt_mrad) {
  const int32_t mode = read(SERVO_ADDRESS, MODE, 1);
  if (mode < 0) return;
  if ((mode & (ASLEEP | RUNNING)) != RUNNING) {
    write(SERVO_ADDRESS, MODE, ASLEEP);  // the prescaler can only be set while it sleeps
    write(SERVO_ADDRESS, PRESCALE, PRESCALE_50_HZ);
    write(SERVO_ADDRESS, MODE, RUNNING);
    return;  // its oscillator needs half a millisecond
  }
  const int16_t angles_mrad[2] = {pan_mrad, tilt_mrad};
  for (uint8_t servo = 0; servo < 2; servo++) {
    const int32_t mrad = constrain(angles_mrad[servo], -SERVO_LIMIT_MRAD, SERVO_LIMIT_MRAD);
    const int32_t pulse_us = SERVO_CENTRE_US[servo] + mrad * SERVO_US_PER_RAD[servo] / 1000;
    const uint16_t ticks = (pulse_us * 4096 + 10000) / 20000;
    const uint8_t on_then_off[4] = {0, 0, lowByte(ticks), highByte(ticks)};
    write(SERVO_ADDRESS, FIRST_CHANNEL + 4 * SERVO_CHANNEL[servo], on_then_off, 4);
  }
}

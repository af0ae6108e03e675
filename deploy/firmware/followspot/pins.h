// Everything that depends on how the robot is wired. docs/robot.md has the same as a table.
// Wheels are in the order front-left, front-right, rear-right, rear-left.
#pragma once
#include <Arduino.h>

constexpr uint8_t WHEELS = 4;

// Two TB6612FNG drivers.
constexpr uint8_t PIN_PWM[WHEELS] = {5, 6, 7, 8};
constexpr uint8_t PIN_IN1[WHEELS] = {22, 24, 26, 28};
constexpr uint8_t PIN_IN2[WHEELS] = {23, 25, 27, 29};
constexpr uint8_t PIN_STANDBY = 30;

// Each wheel's A then B. A leads B when the wheel turns forwards.
#ifdef __AVR__
// The Mega reads all eight at once from port K, so these cannot be moved.
constexpr uint8_t PIN_ENCODER[2 * WHEELS] = {A8, A9, A10, A11, A12, A13, A14, A15};
#else
constexpr uint8_t PIN_ENCODER[2 * WHEELS] = {42, 43, 44, 45, 46, 47, 48, 49};
#endif

// Normally-closed switches in series to ground, so that a broken wire stops the robot too.
constexpr uint8_t PIN_STOP = 31;
constexpr uint8_t PIN_ALARM = 32;

// The battery, through 10 kΩ to the pin and 2.2 kΩ from there to ground. These suit a 3S pack.
constexpr uint8_t PIN_BATTERY = A0;
#ifdef __AVR__
constexpr uint32_t BATTERY_FULL_SCALE_MV = 5000UL * 122 / 22;
#else
constexpr uint32_t BATTERY_FULL_SCALE_MV = 3300UL * 122 / 22;
#endif
constexpr uint16_t BATTERY_LOW_MV = 10200, BATTERY_GOOD_MV = 10800;

// On I2C. The gyro lies flat, chip upwards.
constexpr uint8_t GYRO_ADDRESS = 0x68, SERVO_ADDRESS = 0x40;

// Pan, then tilt. Flip a sign if that servo does not turn left, or up, for a positive angle.
constexpr uint8_t SERVO_CHANNEL[2] = {0, 1};
constexpr int16_t SERVO_CENTRE_US[2] = {1500, 1500};
constexpr int16_t SERVO_US_PER_RAD[2] = {637, 637};
constexpr int16_t SERVO_LIMIT_MRAD = 1400;

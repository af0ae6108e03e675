// The MPU6050 gyro and the PCA9685 servo driver. Either may be absent, or may reset by itself.
#pragma once
#include "pins.h"

void begin_i2c();

// Call often, between reports.
void sample_gyro();

// The mean since the last call. False if the gyro did not answer, or had to be woken.
bool take_yaw_rate(int16_t &mrad_s);

void aim_servos(int16_t pan_mrad, int16_t tilt_mrad);

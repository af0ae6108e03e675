// The motors and their encoders.
#pragma once
#include "pins.h"

void begin_wheels();

// From -255 to 255. Zero shorts the motor, which brakes it.
void drive(uint8_t wheel, int16_t duty);

// Every edge of both channels counts, and the total wraps.
uint16_t encoder_count(uint8_t wheel);

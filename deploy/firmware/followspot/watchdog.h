// The hardware watchdog: a loop that hangs for about 120 ms resets the board, which stops the motors.
#pragma once

void begin_watchdog();
void feed_watchdog();

#include "watchdog.h"

#include <Arduino.h>

#ifdef __AVR__
#include <avr/wdt.h>

// After it has fired, the watchdog stays on at 15 ms, so it is turned off before anything else.
__attribute__((naked, used, section(".init3"))) static void calm_watchdog() {
  MCUSR = 0;
  wdt_disable();
}

void begin_watchdog() { wdt_enable(WDTO_120MS); }
void feed_watchdog() { wdt_reset(); }

#else

// The Due's watchdog can be set only once, and its core turns it off unless this is defined.
void watchdogSetup() {}

void begin_watchdog() { watchdogEnable(120); }
void feed_watchdog() { watchdogReset(); }

#endif

// followspot's firmware, for the Arduino Mega 2560 and Due. The control loops run on the host:
// this reports the sensors, applies commands, and brakes whenever it is in doubt.
#include "i2c.h"
#include "protocol.h"
#include "watchdog.h"
#include "wheels.h"

constexpr uint32_t GYRO_PERIOD_MS = 5, BATTERY_PATIENCE_MS = 1000;

static Command obeyed;  // all zeros while there is no link
static bool linked, stop_latched, battery_low;

static bool stop_pressed() { return digitalRead(PIN_STOP) == HIGH; }

// A command carries the time of the telemetry that it answers, so one that was held up is stale.
static bool is_fresh(const Command &command) { return millis() - command.answers_ms < COMMAND_TIMEOUT_MS; }

static bool duties_within(const Command &command, int16_t most) {
  for (uint8_t wheel = 0; wheel < WHEELS; wheel++) {
    if (command.duties[wheel] < -most || command.duties[wheel] > most) return false;
  }
  return true;
}

static void apply_duties() {
  for (uint8_t wheel = 0; wheel < WHEELS; wheel++) drive(wheel, stop_latched ? 0 : obeyed.duties[wheel]);
}

static void consider(const Command &command) {
  const bool newer = !linked || int16_t(command.sequence - obeyed.sequence) > 0;
  // A link starts only with a braking command, so a reset never resumes a drive.
  if (!newer || !is_fresh(command) || !duties_within(command, linked ? FULL_DUTY : 0)) return;
  obeyed = command;
  linked = true;
  if (command.release && duties_within(command, 0) && !stop_pressed()) stop_latched = false;
  apply_duties();
}

static void guard() {
  if (stop_pressed() && !stop_latched) {
    stop_latched = true;
    apply_duties();
  }
  if (linked && !is_fresh(obeyed)) {
    linked = false;
    obeyed = Command();
    apply_duties();
  }
}

// Motors make the voltage dip, so it must stay low for a while before that counts.
static uint16_t watch_battery(uint32_t now_ms) {
  static uint32_t good_ms;
  const uint16_t battery_mv = analogRead(PIN_BATTERY) * BATTERY_FULL_SCALE_MV / 1023;
  if (battery_mv >= (battery_low ? BATTERY_GOOD_MV : BATTERY_LOW_MV)) good_ms = now_ms;
  battery_low = now_ms - good_ms >= BATTERY_PATIENCE_MS;
  digitalWrite(PIN_ALARM, battery_low && now_ms % 1024 < 256);
  return battery_mv;
}

static void report() {
  static Telemetry telemetry;
  telemetry.sequence++;
  telemetry.time_ms = millis();
  for (uint8_t wheel = 0; wheel < WHEELS; wheel++) telemetry.counts[wheel] = encoder_count(wheel);
  int16_t yaw_rate_mrad_s;
  const bool gyro_good = take_yaw_rate(yaw_rate_mrad_s);
  telemetry.yaw_rate_mrad_s = yaw_rate_mrad_s;
  telemetry.battery_mv = watch_battery(telemetry.time_ms);
  telemetry.status = linked * LINKED | stop_latched * STOP_LATCHED | stop_pressed() * STOP_PRESSED |
                     battery_low * BATTERY_LOW | !gyro_good * GYRO_LOST;
  send(telemetry);
  aim_servos(obeyed.gimbal_mrad[0], obeyed.gimbal_mrad[1]);
}

// True once in each period, keeping to the beat even when a turn comes late.
static bool due(uint32_t &last_ms, uint32_t period_ms) {
  const uint32_t elapsed_ms = millis() - last_ms;
  if (elapsed_ms < period_ms) return false;
  last_ms += elapsed_ms - elapsed_ms % period_ms;
  return true;
}

void setup() {
  pinMode(PIN_STOP, INPUT_PULLUP);
  pinMode(PIN_ALARM, OUTPUT);
  begin_wheels();
  begin_watchdog();
  begin_i2c();
  Serial.begin(BAUD);
}

void loop() {
  static uint32_t sampled_ms, reported_ms;
  feed_watchdog();
  guard();
  Command command;
  // Only what is already here, so that a flood cannot starve the guard.
  for (int waiting = Serial.available(); waiting > 0; waiting--) {
    if (parse(Serial.read(), command)) consider(command);
  }
  if (due(sampled_ms, GYRO_PERIOD_MS)) sample_gyro();
  if (due(reported_ms, PERIOD_MS)) report();
}

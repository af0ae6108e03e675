// Runs the firmware on simavr's ATmega2560, one request a line; tests/support/firmware.py drives it.
//
//   run MICROSECONDS            answers with the bytes that the UART sent, in hex
//   send BYTE...                queues bytes for the UART
//   pin PORT BIT LEVEL          drives an input; PORT is a character code
//   adc MILLIVOLTS              sets A0
//   peek ADDRESS                answers with a byte of the data space
//   get DEVICE REGISTER         answers with an I2C register
//   set DEVICE REGISTER VALUE
//   plug DEVICE PRESENT
//   hang                        traps the program in a loop, with interrupts still running
//   reset
#include <array>
#include <cstdio>
#include <deque>
#include <iostream>
#include <iterator>
#include <map>
#include <sstream>
#include <vector>

#include "avr_adc.h"
#include "avr_ioport.h"
#include "avr_twi.h"
#include "avr_uart.h"
#include "sim_avr.h"
#include "sim_elf.h"
#include "sim_time.h"

namespace {

struct Device {
  std::array<uint8_t, 256> registers{};
  uint8_t at = 0;
  bool present = true;
};

constexpr int BYTE_US = 100;  // a little slower than the line, as simavr's UART counts 11 bits

avr_t *avr;
std::deque<uint8_t> inbound;
std::map<int, Device> devices = {{0x40, {}}, {0x68, {}}};
std::map<int, std::pair<uint8_t, uint8_t>> driven;  // by port: which bits, and their levels
Device *addressed;
bool awaiting_register;

avr_irq_t *irq(uint32_t peripheral, int line) { return avr_io_getirq(avr, peripheral, line); }

void on_uart(avr_irq_t *, uint32_t byte, void *) { std::printf("%02x", byte & 0xFF); }

void on_i2c(avr_irq_t *, uint32_t value, void *) {
  avr_twi_msg_irq_t event;
  event.u.v = value;
  const auto message = event.u.twi;
  const auto answer = [&](uint8_t kind, uint8_t data) {
    avr_raise_irq(irq(AVR_IOCTL_TWI_GETIRQ(0), TWI_IRQ_INPUT), avr_twi_irq_msg(kind, message.addr, data));
  };
  if (message.msg & TWI_COND_STOP) addressed = nullptr;
  if (message.msg & TWI_COND_START) {
    const auto found = devices.find(message.addr >> 1);
    addressed = found != devices.end() && found->second.present ? &found->second : nullptr;
    awaiting_register = true;
    if (addressed) answer(TWI_COND_ACK, 1);
  }
  if (!addressed) return;
  if (message.msg & TWI_COND_WRITE) {
    answer(TWI_COND_ACK, 1);
    (awaiting_register ? addressed->at : addressed->registers[addressed->at++]) = message.data;
    awaiting_register = false;
  }
  if (message.msg & TWI_COND_READ) answer(TWI_COND_READ, addressed->registers[addressed->at++]);
}

void run(int microseconds) {
  static avr_cycle_count_t next_byte;
  const avr_cycle_count_t end = avr->cycle + avr_usec_to_cycles(avr, microseconds);
  while (avr->cycle < end) {
    if (avr_run(avr) >= cpu_Done) std::exit(1);
    if (inbound.empty() || avr->cycle < next_byte) continue;
    avr_raise_irq(irq(AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_INPUT), inbound.front());
    inbound.pop_front();
    next_byte = avr->cycle + avr_usec_to_cycles(avr, BYTE_US);
  }
}

// simavr 1.6 has no pin-change interrupt on port K. This one follows the datasheet.
constexpr int PCINT2_VECTOR = 11, PCIFR = 0x3B, PCICR = 0x68, PCMSK2 = 0x6D;
avr_int_vector_t port_k_changed;

void add_port_k_interrupt() {
  port_k_changed.vector = PCINT2_VECTOR;
  port_k_changed.enable = {PCICR, 2, 1};
  port_k_changed.raised = {PCIFR, 2, 1};
  avr_register_vector(avr, &port_k_changed);
}

// simavr lets a pull-up override an input's level, unless that is declared as external.
void drive_pin(int port, int bit, bool level) {
  auto &[mask, levels] = driven[port];
  const bool changed = (levels >> bit & 1) != level;
  if (changed && port == 'K' && avr->data[PCMSK2] >> bit & 1) avr_raise_interrupt(avr, &port_k_changed);
  mask |= 1 << bit;
  levels = (levels & ~(1 << bit)) | level << bit;
  avr_ioport_external_t external{};
  external.name = port, external.mask = mask, external.value = levels;
  avr_ioctl(avr, AVR_IOCTL_IOPORT_SET_EXTERNAL(port), &external);
  avr_raise_irq(irq(AVR_IOCTL_IOPORT_GETIRQ(port), bit), level);
}

void hang() {
  avr->pc = 0x1F000;
  avr->flash[avr->pc] = 0xFF, avr->flash[avr->pc + 1] = 0xCF;  // rjmp to itself
}

void serve(const std::string &verb, const std::vector<int> &with) {
  if (verb == "run") run(with[0]);
  if (verb == "send") inbound.insert(inbound.end(), with.begin(), with.end());
  if (verb == "pin") drive_pin(with[0], with[1], with[2]);
  if (verb == "adc") avr_raise_irq(irq(AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_ADC0), with[0]);
  if (verb == "peek") std::printf("%02x", avr->data[with[0]]);
  if (verb == "get") std::printf("%02x", devices.at(with[0]).registers[with[1]]);
  if (verb == "set") devices.at(with[0]).registers[with[1]] = with[2];
  if (verb == "plug") devices.at(with[0]).present = with[1];
  if (verb == "hang") hang();
  if (verb == "reset") avr_reset(avr);
}

}  // namespace

int main(int, char **arguments) {
  avr_global_logger_set([](avr_t *, int, const char *, va_list) {});
  elf_firmware_t firmware{};
  if (elf_read_firmware(arguments[1], &firmware)) return 1;
  avr = avr_make_mcu_by_name("atmega2560");
  avr_init(avr);
  add_port_k_interrupt();
  avr_load_firmware(avr, &firmware);
  avr->frequency = 16000000;
  avr->vcc = avr->avcc = avr->aref = 5000;
  uint32_t no_flags = 0;  // neither echo the UART nor sleep while it is polled
  avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_flags);
  avr_irq_register_notify(irq(AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT), on_uart, nullptr);
  avr_irq_register_notify(irq(AVR_IOCTL_TWI_GETIRQ(0), TWI_IRQ_OUTPUT), on_i2c, nullptr);

  std::puts("ready");
  for (std::string line, verb; !std::fflush(stdout) && std::getline(std::cin, line); std::puts("")) {
    std::istringstream words(line);
    words >> verb;
    serve(verb, {std::istream_iterator<int>(words), {}});
  }
}

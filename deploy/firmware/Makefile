# Builds the Mega 2560 firmware with Debian's packages, and the emulator that the tests run it in:
#   apt install gcc-avr avr-libc arduino-core-avr libsimavr-dev libelf-dev g++
ARDUINO ?= /usr/share/arduino/hardware/arduino/avr
BUILD ?= build

FOLDERS := $(ARDUINO)/cores/arduino $(ARDUINO)/libraries/Wire/src $(ARDUINO)/libraries/Wire/src/utility
FLAGS := -mmcu=atmega2560 -Os -ffunction-sections -fdata-sections -DF_CPU=16000000L -DARDUINO=10819 \
	-DARDUINO_ARCH_AVR -DDECIMAL_DIG=__DECIMAL_DIG__ \
	$(addprefix -I,$(FOLDERS) $(ARDUINO)/variants/mega)
CXX_FLAGS := -std=gnu++11 -fno-exceptions -fno-threadsafe-statics
CORE := wiring.c wiring_analog.c wiring_digital.c hooks.c twi.c \
	main.cpp abi.cpp HardwareSerial.cpp HardwareSerial0.cpp Print.cpp Wire.cpp
SKETCH := $(wildcard followspot/*.ino followspot/*.cpp)
VPATH := $(FOLDERS)

all: $(BUILD)/followspot.hex $(BUILD)/emulator

$(BUILD)/followspot.hex: $(BUILD)/followspot.elf
	avr-objcopy -O ihex -R .eeprom $< $@

$(BUILD)/followspot.elf: $(SKETCH) $(wildcard followspot/*.h) $(CORE:%=$(BUILD)/%.o)
	avr-g++ $(FLAGS) $(CXX_FLAGS) -Wall -Wextra -Werror -Wl,--gc-sections -o $@ \
		-x c++ $(SKETCH) -x none $(filter %.o,$^)

$(BUILD)/%.c.o: %.c | $(BUILD)
	avr-gcc $(FLAGS) -c $< -o $@

$(BUILD)/%.cpp.o: %.cpp | $(BUILD)
	avr-g++ $(FLAGS) $(CXX_FLAGS) -c $< -o $@

$(BUILD)/emulator: emulator/emulator.cpp | $(BUILD)
	$(CXX) -O2 -Wall -Wextra -isystem /usr/include/simavr $< -lsimavr -o $@

$(BUILD):
	mkdir -p $@

# make                      builds ./mprof
# make setup                installs the packages that building and testing need
# make demo                 records and reports a bundled program
# make test                 runs the tests; SANITIZE=address,undefined or thread adds sanitizers
# make test-lab             runs the tests that need a kernel of their own, under QEMU
# make bench, make fuzz     see Documentation/performance.md and testing.md
# make lint, make format    check and fix the style

VERSION := 0.1.0
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
PYTHON ?= /usr/bin/python3

comma := ,
BUILD ?= build/$(or $(subst $(comma),-,$(SANITIZE)),release)

PACKAGES := libdw libelf libunwind-generic libzstd zlib liblzma libtraceevent ncursesw jansson
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wwrite-strings -Wstrict-prototypes \
	-Wmissing-prototypes -Wimplicit-fallthrough -Wno-unused-parameter \
	-Wno-missing-field-initializers $(if $(WERROR),-Werror)
SANITIZER := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -O1)

# Expanded late, so that `make setup demo` asks pkg-config after the packages have come.
ALL_CPPFLAGS = -std=gnu11 -I. -I$(BUILD) -D_GNU_SOURCE -DMPROF_VERSION=\"$(VERSION)\" $(CPPFLAGS)
ALL_CFLAGS = $(ALL_CPPFLAGS) $(WARNINGS) -pthread $(CFLAGS) $(SANITIZER)
LIBS = -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -lZydis -liberty -lm $(LDLIBS)
LINK = @echo "  LD $@"; $(CC) -pthread $(CFLAGS) $(SANITIZER) $(LDFLAGS) -o $@ $(filter %.o %.a,$^) $(LIBS)

PYTEST = MPROF_BUILD=$(abspath $(BUILD)) tests/with-permission $(PYTHON) -B -m pytest

objects = $(patsubst %.c,$(BUILD)/%.o,$(sort $(wildcard $(1))))
LIBRARY_OBJECTS := $(call objects,util/*/*.c arch/*.c ui/*/*.c)
COMMAND_OBJECTS := $(call objects,cmd/*.c)
UNIT_OBJECTS := $(call objects,tests/unit/*.c)
C_FILES := $(shell find arch cmd tests ui util -name '*.[ch]' | sort)
SCRIPTS = $(shell grep -rlE '^\#!/(usr/)?bin/(env )?(ba|busybox )?sh' .ci tests cmd)

.PHONY: all setup demo test test-lab bench fuzz lint format clean FORCE
.DELETE_ON_ERROR:
.SECONDARY:
ifneq ($(filter setup clean,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

all: mprof

mprof: $(BUILD)/mprof FORCE
	@cmp -s $< $@ || install $< $@

$(BUILD)/mprof: $(COMMAND_OBJECTS) $(BUILD)/libmprof.a
	$(LINK)

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(BUILD)/libmprof.a
	$(LINK) -lcmocka

$(BUILD)/libmprof.a: $(LIBRARY_OBJECTS)
	@$(RM) $@
	@$(AR) rcs $@ $^

$(BUILD)/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	@echo "  CC $<"
	@$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# Changes only when the flags do, which then rebuilds everything.
$(BUILD)/flags: FORCE
	@mkdir -p $(@D)
	@echo '$(CC) $(ALL_CFLAGS) $(LDFLAGS)' | cmp -s - $@ || echo '$(CC) $(ALL_CFLAGS) $(LDFLAGS)' >$@

setup:
	@tests/setup $(if $(filter-out setup demo all install deb,$(MAKECMDGOALS)),,$(if $(word 2,$(MAKECMDGOALS)),build))

demo: mprof
	@CC='$(CC)' tests/demo

test: $(BUILD)/mprof $(BUILD)/unit-tests
	@$(PYTEST) $(or $(TESTS),tests/unit tests/cli)

test-lab: $(BUILD)/mprof
	@tests/lab/setup
	@$(PYTEST) $(or $(TESTS),tests/lab)

bench: $(BUILD)/mprof $(BUILD)/replay-rings
	@MPROF_BUILD=$(abspath $(BUILD)) tests/with-permission $(PYTHON) -B tests/bench/bench.py $(JOBS)

$(BUILD)/replay-rings: $(BUILD)/tests/bench/replay_rings.o $(BUILD)/libmprof.a
	$(LINK)

FUZZERS := $(patsubst tests/fuzz/%.c,%,$(wildcard tests/fuzz/fuzz_*.c))

fuzz: $(BUILD)/mprof
	@$(MAKE) CC=clang BUILD=build/fuzz SANITIZE=address,undefined,fuzzer-no-link $(FUZZERS:%=build/fuzz/%)
	@MPROF_BUILD=$(abspath $(BUILD)) tests/with-permission $(PYTHON) -B tests/fuzz/fuzz.py $(or $(FUZZ_SECONDS),0) $(JOBS)

$(BUILD)/fuzz_%: $(BUILD)/tests/fuzz/fuzz_%.o $(BUILD)/tests/fuzz/support.o $(BUILD)/libmprof.a
	$(LINK) -fsanitize=fuzzer

lint: $(patsubst %,build/lint/%.ok,$(filter %.c,$(C_FILES)))
	clang-format --dry-run -Werror $(C_FILES)
	shellcheck -x $(SCRIPTS)

build/lint/%.ok: % .clang-tidy $(filter %.h,$(C_FILES))
	@mkdir -p $(@D)
	@echo "  TIDY $<"
	@clang-tidy --quiet $< -- $(ALL_CPPFLAGS) >$@ 2>&1 || { cat $@; false; }

format:
	@clang-format -i $(C_FILES)

clean:
	$(RM) -r build mprof

-include $(wildcard $(BUILD)/*/*.d $(BUILD)/*/*/*.d)

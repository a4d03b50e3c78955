# make                      builds ./mprof
# make setup                installs the packages that building and testing need
# make demo                 records and reports a bundled program
# make install, uninstall   under PREFIX (default /usr/local), staged in DESTDIR
# make deb                  builds a Debian package in build/
# make bundle               builds an archive in build/ that runs on any Linux, with no packages
# make test                 runs the tests; SANITIZE=address,undefined or thread adds sanitizers
# make test-install         tries the package, the bundle, `make install` and a fresh clone
# make test-debian          runs `make setup test` in a bare root of Debian 13, or of SUITE
# make test-lab             runs the tests that need a kernel of their own, under QEMU
# make bench, make fuzz     see Documentation/performance.md and testing.md
# make lint, make format    check and fix the style

VERSION := 0.1.0
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
PYTHON ?= /usr/bin/python3
CLANG ?= clang

comma := ,
BUILD ?= build/$(or $(subst $(comma),-,$(SANITIZE)),release)

PACKAGES := libdw libelf libunwind-generic libzstd liblzma libtraceevent ncursesw jansson \
	libdeflate libprotobuf-c
LOADED_ON_DEMAND = -larchive -lcapstone -ldebuginfod $(if $(filter 1,$(BPF)),-lbpf)
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wwrite-strings -Wstrict-prototypes \
	-Wmissing-prototypes -Wimplicit-fallthrough -Wno-unused-parameter \
	-Wno-missing-field-initializers $(if $(WERROR),-Werror)
SANITIZER := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -O1)

# Expanded late, so that `make setup demo` asks pkg-config after the packages have come.
# The BPF helper is built if it can be. The first use of BPF works that out for all the others.
BPF = $(eval BPF := $(shell $(CLANG) --print-targets 2>/dev/null | grep -qw bpf && \
	$(PKG_CONFIG) --atleast-version=1 libbpf && echo 1 || echo 0))$(BPF)
BPF_FLAGS = -target bpf -std=gnu11 -I. -idirafter /usr/include/$(shell uname -m)-linux-gnu \
	-DTARGET_$(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
ALL_CPPFLAGS = -std=gnu11 -I. -I$(BUILD) -D_GNU_SOURCE -DMPROF_VERSION=\"$(VERSION)\" -DMPROF_BPF=$(BPF) \
	$(CPPFLAGS)
ALL_CFLAGS = $(ALL_CPPFLAGS) $(WARNINGS) -pthread $(CFLAGS) $(SANITIZER)
LIBS = -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -lZydis -liberty -lm $(LDLIBS)
COMPILE = @echo "  CC $<"; $(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<
LINK = @echo "  LD $@"; $(CC) -pthread $(CFLAGS) $(SANITIZER) $(LDFLAGS) -o $@ $(filter %.o %.a,$^) $(LIBS)

PYTEST = MPROF_BUILD=$(abspath $(BUILD)) tests/with-permission $(PYTHON) -B -m pytest

objects = $(patsubst %.c,$(BUILD)/%.o,$(sort $(filter-out %.bpf.c,$(wildcard $(1)))))
LIBRARY_OBJECTS := $(call objects,util/*/*.c arch/*.c ui/*/*.c) $(BUILD)/util/export/pprof.pb-c.o
COMMAND_OBJECTS := $(call objects,cmd/*.c)
UNIT_OBJECTS := $(call objects,tests/unit/*.c)
C_FILES := $(shell find arch cmd tests ui util -name '*.[ch]' -o -name '*.cpp' | sort)
SCRIPTS = $(shell grep -rlE '^\#!/(usr/)?bin/(env )?(ba|busybox )?sh' .ci cmd tests) cmd/completion.bash
GENERATED := $(addprefix $(BUILD)/,util/export/pprof.pb-c.h util/export/svg.js.inc cmd/completion.bash.inc \
	$(patsubst %.c,%.inc,$(wildcard util/*/*.bpf.c)))
MANUALS := $(patsubst Documentation/%.scd,build/man/%,$(wildcard Documentation/*.scd))
GUIDES := $(wildcard README.md Documentation/*.md)

.PHONY: all setup demo man install uninstall deb bundle test test-install test-debian test-lab bench fuzz lint format clean FORCE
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

$(BUILD)/%.o: %.c $(BUILD)/flags | $(GENERATED)
	@mkdir -p $(@D)
	$(COMPILE)

$(BUILD)/%.pb-c.o: $(BUILD)/%.pb-c.c $(BUILD)/flags
	$(COMPILE)

$(BUILD)/%.pb-c.c $(BUILD)/%.pb-c.h: %.proto
	@mkdir -p $(@D)
	@protoc --c_out=$(BUILD) $<

# A BPF program's object file as a list of bytes, which is empty without BPF. -g gives it BTF.
$(BUILD)/%.bpf.inc: %.bpf.c $(wildcard util/bpf/*.h) $(BUILD)/flags
	@mkdir -p $(@D)
	@echo "  $(if $(filter 1,$(BPF)),CC $<,SKIP $<: it needs clang and libbpf 1.0 or later)"
	@: >$(@:.inc=.o)
	@[ $(BPF) = 0 ] || $(CLANG) $(BPF_FLAGS) -Wall $(if $(WERROR),-Werror) -O2 -g \
		-fdebug-prefix-map=$(CURDIR)=. -c -o $(@:.inc=.o) $<
	@od -An -v -tu1 $(@:.inc=.o) | sed 's/[0-9][0-9]*/&,/g' >$@

# A file's text as a C string.
$(BUILD)/%.inc: %
	@mkdir -p $(@D)
	@sed 's/[\\"?]/\\&/g; s/.*/"&\\n"/' $< >$@

# Changes only when the flags do, which then rebuilds everything.
$(BUILD)/flags: FORCE
	@mkdir -p $(@D)
	@echo '$(CC) $(ALL_CFLAGS) $(LDFLAGS)' | cmp -s - $@ || echo '$(CC) $(ALL_CFLAGS) $(LDFLAGS)' >$@

# The goals after it must wait, so this make runs one job at a time. Another builds for them.
setup:
	@tests/setup $(if $(filter-out setup demo all install deb bundle,$(MAKECMDGOALS)),,$(if $(word 2,$(MAKECMDGOALS)),build))
ifneq ($(filter all demo install deb bundle test test-install test-lab bench,$(MAKECMDGOALS)),)
	@$(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$$(nproc)) \
		$(BUILD)/mprof $(if $(filter test,$(MAKECMDGOALS)),$(BUILD)/unit-tests)
endif

demo: mprof
	@CC='$(CC)' tests/demo

man: $(MANUALS)

build/man/%: Documentation/%.scd
	@mkdir -p $(@D)
	@scdoc <$< >$@

$(BUILD)/completion.bash: $(BUILD)/mprof
	@$< completion >$@

# INSTALLED is a list of MODE:SOURCE:DESTINATION.
INSTALLED = 755:$(BUILD)/mprof:bin/mprof \
	644:$(BUILD)/completion.bash:share/bash-completion/completions/mprof \
	$(foreach page,$(MANUALS),644:$(page):share/man/man$(subst .,,$(suffix $(page)))/$(notdir $(page))) \
	$(foreach guide,$(GUIDES),644:$(guide):share/doc/mprof/$(guide))
EACH_INSTALLED = printf '%s\n' $(INSTALLED) | while IFS=: read -r mode from to
ROOT = "$(DESTDIR)$(patsubst ~%,$(HOME)%,$(PREFIX))"

install: $(BUILD)/mprof $(BUILD)/completion.bash $(MANUALS)
	@$(EACH_INSTALLED); do install -D -m $$mode $$from $(ROOT)/$$to || exit; done
	@echo "  INSTALL" $(ROOT)/bin/mprof

uninstall:
	@$(EACH_INSTALLED); do $(RM) $(ROOT)/$$to || exit; done
	@[ ! -d $(ROOT)/share/doc/mprof ] || find $(ROOT)/share/doc/mprof -type d -empty -delete

# ldd and dpkg-shlibdeps see only what is linked, so they are also shown a stub that links the rest.
$(BUILD)/links-on-demand: Makefile $(BUILD)/flags
	@echo 'int main(void) { return 0; }' | $(CC) -x c - -o $@ -Wl,--no-as-needed $(LOADED_ON_DEMAND)

deb: STAGE := $(BUILD)/deb/debian/mprof
deb: $(BUILD)/mprof $(BUILD)/links-on-demand $(BUILD)/completion.bash $(MANUALS)
	@$(RM) -r $(BUILD)/deb
	@$(MAKE) -s install DESTDIR=$(STAGE) PREFIX=/usr >/dev/null
	@strip --strip-debug $(STAGE)/usr/bin/mprof
	@gzip -9n $(STAGE)/usr/share/man/*/*
	@install -d $(STAGE)/DEBIAN
	@cp $(BUILD)/links-on-demand $(STAGE)/stub
	@printf '%s\n' 'Source: mprof' 'Section: devel' 'Priority: optional' \
		'Maintainer: The mprof project <mprof@project.invalid>' '' \
		'Package: mprof' 'Architecture: any' 'Depends: $${shlibs:Depends}' \
		'Description: sampling profiler for Linux' \
		' Records where programs spend their time, with complete stacks, and shows it as' \
		' tables, call trees, annotated source and flame graphs. It reads and writes' \
		' the file format of perf.' >$(BUILD)/deb/debian/control
	@printf '%s\n' 'mprof ($(VERSION)) unstable; urgency=low' '' '  * See the documentation.' '' \
		" -- The mprof project <mprof@project.invalid>  $$(date -R)" >$(BUILD)/deb/debian/changelog
	@cd $(BUILD)/deb && dpkg-shlibdeps --warnings=0 debian/mprof/stub debian/mprof/usr/bin/mprof && \
		$(RM) debian/mprof/stub && dpkg-gencontrol -Pdebian/mprof
	@dpkg-deb --root-owner-group --build $(STAGE) build

bundle: ARCHIVE = build/mprof-$(VERSION)-$(shell uname -m).tar.gz
bundle: $(BUILD)/bundled-mprof $(BUILD)/launch $(BUILD)/links-on-demand $(MANUALS)
	@echo "  PACK $(ARCHIVE)"
	@cmd/bundle/pack $(BUILD) mprof-$(VERSION) $(ARCHIVE)

$(BUILD)/bundled-mprof: $(BUILD)/cmd/bundle/environment.o $(COMMAND_OBJECTS) $(BUILD)/libmprof.a
	$(LINK)

$(BUILD)/launch: LIBS = -static
$(BUILD)/launch: $(BUILD)/cmd/bundle/launch.o
	$(LINK)

test: $(BUILD)/mprof $(BUILD)/unit-tests
	@$(PYTEST) $(or $(TESTS),--numprocesses=3 --dist=loadfile tests/unit tests/cli)

test-install: $(BUILD)/mprof deb bundle
	@$(PYTEST) $(or $(TESTS),tests/install)

test-debian:
	@tests/in-debian $(or $(SUITE),trixie) make setup test WERROR=$(WERROR) TESTS="$(TESTS)"

test-lab: $(BUILD)/mprof
	@tests/lab/setup
	@$(PYTEST) $(or $(TESTS),tests/lab)

bench: $(BUILD)/mprof $(BUILD)/replay-rings $(BUILD)/make-service
	@MPROF_BUILD=$(abspath $(BUILD)) tests/with-permission $(PYTHON) -B tests/bench/bench.py $(JOBS)

$(BUILD)/make-service: $(BUILD)/tests/bench/make_service.o $(BUILD)/libmprof.a
	$(LINK)

$(BUILD)/replay-rings: $(BUILD)/tests/bench/replay_rings.o $(BUILD)/libmprof.a
	$(LINK)

FUZZERS := $(patsubst tests/fuzz/%.c,%,$(wildcard tests/fuzz/fuzz_*.c))

fuzz: $(BUILD)/mprof
	@$(MAKE) CC=clang BUILD=build/fuzz SANITIZE=address,undefined,fuzzer-no-link $(FUZZERS:%=build/fuzz/%)
	@MPROF_BUILD=$(abspath $(BUILD)) tests/with-permission $(PYTHON) -B tests/fuzz/fuzz.py $(or $(FUZZ_SECONDS),0) $(JOBS)

$(BUILD)/fuzz_%: $(BUILD)/tests/fuzz/fuzz_%.o $(BUILD)/tests/fuzz/support.o $(BUILD)/libmprof.a
	$(LINK) -fsanitize=fuzzer

lint: $(patsubst %,build/lint/%.ok,$(filter %.c %.cpp,$(C_FILES)))
	clang-format --dry-run -Werror $(C_FILES)
	shellcheck -x $(SCRIPTS)

build/lint/%.ok: % .clang-tidy $(filter %.h,$(C_FILES)) | $(GENERATED)
	@mkdir -p $(@D)
	@echo "  TIDY $<"
	@clang-tidy --quiet $< -- $(if $(filter %.bpf.c,$<),$(BPF_FLAGS),$(ALL_CPPFLAGS)) \
		$(if $(filter %.cpp,$<),-xc++ -std=c++17) >$@ 2>&1 || { cat $@; false; }

format:
	@clang-format -i $(C_FILES)

clean:
	$(RM) -r build mprof

-include $(wildcard $(BUILD)/*/*.d $(BUILD)/*/*/*.d)

# The front door. CMake does the building.
PREFIX ?= /usr/local
BUILD ?= build
JOBS ?= $(shell nproc)
# Debian's own, which sees the Python packages that apt installs.
PYTHON ?= /usr/bin/python3
FUZZ_SECONDS ?= 900

library_directory = lib
configure = cmake -S . -B "$(BUILD)" -DCMAKE_INSTALL_LIBDIR=$(library_directory) --log-level=WARNING
compile = cmake --build "$(BUILD)" --parallel $(JOBS)
# require PROGRAM PACKAGE
require = command -v $(1) >/dev/null || \
	{ echo "$(1) is missing. On Debian, run as root: apt-get install $(2)" >&2; exit 1; }
MAKEFLAGS += --no-print-directory

.PHONY: all develop demo test test-rest test-all lint bench soak fuzz install deb portable single clean
.NOTPARALLEL:

all:
	@$(call require,$(firstword $(CC)),gcc libc6-dev)
	@$(call require,cmake,cmake)
	@$(configure) >/dev/null
	@$(compile)

# The tests too. The benchmarks run their programs.
develop:
	@scripts/ensure-packages test
	@$(configure) -DJITLAMP_DEVELOP=ON -DJITLAMP_PYTHON=$(PYTHON) >/dev/null
	@$(compile)

demo:
	@scripts/ensure-packages demo
	@$(MAKE) all >/dev/null
	@$(PYTHON) examples/demo.py "$(BUILD)"

test: develop
	@ctest --test-dir "$(BUILD)" --output-on-failure --no-tests=error --parallel $(JOBS) --label-exclude long

# What test-all adds to test: the long tests, sanitizers, other compilers, musl, AArch64 and fuzzing.
test-rest: develop
	@scripts/ensure-packages test-all
	@scripts/test-matrix "$(BUILD)"

test-all: test test-rest

lint: develop
	@scripts/ensure-packages lint
	@scripts/lint "$(BUILD)"

bench:
	@scripts/ensure-packages bench
	@$(MAKE) develop >/dev/null
	@JITLAMP_BUILD="$(BUILD)" $(PYTHON) bench/run.py "$(BUILD)" $(BENCH)

soak:
	@$(MAKE) develop >/dev/null
	@JITLAMP_BUILD="$(BUILD)" $(PYTHON) -B -m pytest tests/soak

fuzz:
	@$(MAKE) develop >/dev/null
	@scripts/fuzz "$(BUILD)" $(FUZZ_SECONDS)

# CMake reads DESTDIR from the environment.
install: all
	@cmake --install "$(BUILD)" --prefix "$(PREFIX)"

deb: library_directory = lib/$$(dpkg-architecture -qDEB_HOST_MULTIARCH)
deb:
	@scripts/ensure-packages deb
	@$(configure) >/dev/null
	@$(compile) >/dev/null
	@cd "$(BUILD)" && umask 022 && cpack

portable:
	@scripts/ensure-packages portable
	@$(configure) >/dev/null
	@$(compile) --target jitlamp_portable >/dev/null
	@echo "$(BUILD)/portable/jitlamp needs glibc $$(readelf -V "$(BUILD)/portable/jitlamp" | \
		sed -n 's/.*Name: GLIBC_\([0-9.]*\) .*/\1/p' | sort -V | tail -n 1) or later, and nothing else."

single:
	@$(call require,$(PYTHON),python3)
	@$(PYTHON) scripts/single_file.py "$(BUILD)/single"

clean:
	rm -rf "$(BUILD)"

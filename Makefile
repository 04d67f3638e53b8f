# The front door. CMake does the building.
PREFIX ?= /usr/local
BUILD ?= build
JOBS ?= $(shell nproc)
# Debian's own, which sees the Python packages that apt installs.
PYTHON ?= /usr/bin/python3

configure = cmake -S . -B $(BUILD) -DCMAKE_INSTALL_LIBDIR=lib --log-level=WARNING
compile = cmake --build $(BUILD) --parallel $(JOBS)
MAKEFLAGS += --no-print-directory

.PHONY: all develop demo test test-rest test-all lint bench install clean
.NOTPARALLEL:

all:
	@command -v cmake >/dev/null || { echo "cmake is missing: scripts/ensure-packages build"; exit 1; }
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
	@$(PYTHON) examples/demo.py $(BUILD)

test: develop
	@ctest --test-dir $(BUILD) --output-on-failure --no-tests=error --parallel $(JOBS)

# What test-all adds to test: sanitizers, other compilers, AArch64 and fuzzing.
test-rest:
	@scripts/ensure-packages test-all
	@$(MAKE) develop >/dev/null
	@scripts/test-matrix $(BUILD)

test-all: test test-rest

lint:
	@scripts/ensure-packages lint
	@$(MAKE) develop >/dev/null
	@scripts/lint $(BUILD)

bench:
	@scripts/ensure-packages bench
	@$(MAKE) develop >/dev/null
	@$(PYTHON) bench/run.py $(BUILD) $(BENCH)

install: all
	@cmake --install $(BUILD) --prefix "$(PREFIX)"

clean:
	rm -rf $(BUILD)

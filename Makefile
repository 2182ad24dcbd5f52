# Each target installs what it needs first. docs/building.md describes them.

PYTHON ?= /usr/bin/python3
JOBS ?= $(shell nproc)
# The slow checks run this fraction of each family of random kernel tests.
SAMPLE ?= 1

BIN := $(CURDIR)/.venv/bin
BUILD := build/release
DEMO := build/demo
CXX_FILES = $(shell git ls-files --cached --others --exclude-standard '*.h' '*.hpp' '*.c' '*.cl' '*.cpp')
ARM_ROOT := build/arm64-root

export PYTHON
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
export CTEST_PARALLEL_LEVEL := $(JOBS)
# The wheel is compiled just as the release build is, so its objects come from the cache.
export CMAKE_CXX_COMPILER_LAUNCHER ?= ccache
export CCACHE_BASEDIR ?= $(CURDIR)
# Tests run in other folders.
ifdef ULNA_CORPUS
override ULNA_CORPUS := $(shell realpath -m "$(ULNA_CORPUS)")
export ULNA_CORPUS
endif

SAMPLED := ULNA_TEST_SCALE=$(SAMPLE)
PYTEST := PYTHONPATH="$(CURDIR)/$(BUILD)/python" "$(BIN)/python" -m pytest

.PHONY: build setup demo test lint format sanitize races wheel bench check check-all clean
.PHONY: opencl bench-kernels bench-clblast aarch64 aarch64-wheel old-x86
.NOTPARALLEL:

build: $(BUILD)/build.ninja
	cmake --build --preset release

packages-%:
	@scripts/install-packages $*

setup: .venv/installed

.venv/installed: requirements-dev.txt | packages-build
	$(PYTHON) -m venv .venv
	"$(BIN)/pip" install --quiet --requirement $<
	touch $@

build/%/build.ninja: CMakePresets.json .venv/installed
	cmake --preset $*

$(DEMO)/shapes.tflite: $(wildcard examples/*.py) .venv/installed
	"$(BIN)/python" examples/train_shapes.py $(DEMO)

demo: $(BUILD)/build.ninja $(DEMO)/shapes.tflite
	cmake --build --preset release --target ulna_cli
	$(BUILD)/bin/ulna run $(DEMO)/shapes.tflite $(DEMO)/sample.png

test: packages-test build
	ctest --preset release
	ULNA_BUILD=$(BUILD) $(PYTEST)

lint: packages-lint build
	clang-format-19 --dry-run --Werror $(CXX_FILES)
	"$(BIN)/ruff" format --check
	"$(BIN)/ruff" check
	"$(BIN)/mypy"
	"$(BIN)/python" scripts/tidy.py $(BUILD)

format: packages-lint setup
	clang-format-19 -i $(CXX_FILES)
	"$(BIN)/ruff" format

sanitize: packages-test packages-sanitize build/sanitize/build.ninja
	cmake --build --preset sanitize
	$(SAMPLED) ctest --preset sanitize
	ULNA_BUILD=build/sanitize $(PYTEST) tests/python/cli

races: $(BUILD)/build.ninja
	cmake --build --preset release --target ulna_race_tests
	$(BUILD)/tests/ulna_race_tests --gtest_brief=1 --gtest_filter=-Fork.*

opencl: packages-opencl build
	scripts/check-opencl $(BUILD) $(SAMPLE)

$(ARM_ROOT): scripts/packages.txt scripts/unpack-arm64
	scripts/unpack-arm64 $@

build/aarch64/build.ninja: | packages-aarch64 $(ARM_ROOT)

# Runs the kernel tests on the emulated CPU $(1), which must select the instruction set $(2).
arm_kernel_tests = $(SAMPLED) ULNA_TEST_ISA=$(2) qemu-aarch64 -L $(ARM_ROOT) -cpu $(1) \
    build/aarch64/tests/ulna_kernel_tests --gtest_brief=1

aarch64: build build/aarch64/build.ninja
	cmake --build --preset aarch64
	"$(BIN)/python" bench/arm_loops.py build/aarch64
	$(call arm_kernel_tests,cortex-a53,neon)
	$(call arm_kernel_tests,neoverse-n1,neon_dot)
	$(call arm_kernel_tests,max,neon_i8mm)
	$(SAMPLED) ULNA_ARM_ROOT=$(ARM_ROOT) ULNA_ARM_BUILD=build/aarch64 $(PYTEST) tests/python/arm

# It is for Debian's Python 3.11. Most of its objects are the preset's, and come from the cache.
aarch64-wheel: packages-aarch64 $(ARM_ROOT) $(DEMO)/shapes.tflite
	rm -rf dist/aarch64
	_PYTHON_HOST_PLATFORM=linux-aarch64 SETUPTOOLS_EXT_SUFFIX=.cpython-311-aarch64-linux-gnu.so \
	    "$(BIN)/pip" wheel --no-build-isolation --no-deps --wheel-dir dist/aarch64 \
	    --config-settings build-dir=build/aarch64-wheel \
	    --config-settings cmake.define.CMAKE_TOOLCHAIN_FILE="$(CURDIR)/cmake/aarch64-linux-gnu.cmake" \
	    --config-settings cmake.define.CMAKE_COMPILE_WARNING_AS_ERROR=ON .
	PIP="$(BIN)/pip" scripts/check-arm-package dist/aarch64/ulna-*.whl $(DEMO) $(ARM_ROOT)

# Nehalem has no AVX, so this finds wide instructions that leak into shared code.
old-x86: packages-aarch64 build
	ULNA_TEST_SCALE=0.02 ULNA_TEST_ISA=ssse3 qemu-x86_64 -cpu Nehalem \
	    $(BUILD)/tests/ulna_kernel_tests --gtest_brief=1
	qemu-x86_64 -cpu Nehalem $(BUILD)/bin/ulna backends | grep 'vector kernels for ssse3'

wheel: $(DEMO)/shapes.tflite
	rm -f dist/ulna-*.whl
	CXX=g++ "$(BIN)/pip" wheel --no-build-isolation --no-deps --wheel-dir dist \
	    --config-settings cmake.define.CMAKE_COMPILE_WARNING_AS_ERROR=ON .
	scripts/check-package dist/ulna-*.whl $(DEMO)

VERB ?= speed
bench: build
	"$(BIN)/pip" install --quiet --requirement bench/requirements.txt
	PYTHONPATH="$(CURDIR)/$(BUILD)/python" "$(BIN)/python" bench/scoreboard.py $(VERB) $(MODELS) $(FLAGS)

bench-kernels: build
	$(BUILD)/bench/ulna_kernel_bench $(FLAGS)

bench-clblast: packages-opencl build
	cmake --preset release
	cmake --build --preset release --target ulna_bench_clblast
	$(BUILD)/bin/ulna_bench_clblast $(FLAGS) $(MODELS)

check: test lint sanitize races opencl aarch64 old-x86 wheel aarch64-wheel

check-all: check
	scripts/check-package "git+file://$(CURDIR)" $(DEMO)

clean:
	rm -rf build dist

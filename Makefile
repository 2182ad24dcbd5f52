# Each target installs what it needs first. docs/building.md describes them.

PYTHON ?= /usr/bin/python3
JOBS ?= $(shell nproc)
# The slow checks run this fraction of each family of random kernel tests.
SAMPLE ?= 1

BIN := $(CURDIR)/.venv/bin
BUILD := build/release
DEMO := build/demo
CXX_FILES = $(shell git ls-files --cached --others --exclude-standard '*.h' '*.c' '*.cpp')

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

.PHONY: build setup demo test lint format sanitize aarch64 wheel bench check check-all clean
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

test: build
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

sanitize: packages-sanitize build/sanitize/build.ninja
	cmake --build --preset sanitize
	$(SAMPLED) ctest --preset sanitize
	ULNA_BUILD=build/sanitize $(PYTEST) tests/python/cli

aarch64: packages-aarch64 build/aarch64/build.ninja
	cmake --build --preset aarch64
	$(SAMPLED) qemu-aarch64 -L /usr/aarch64-linux-gnu \
	    build/aarch64/tests/ulna_kernel_tests --gtest_brief=1

wheel: $(DEMO)/shapes.tflite
	rm -f dist/ulna-*.whl
	CXX=g++ "$(BIN)/pip" wheel --no-build-isolation --no-deps --wheel-dir dist \
	    --config-settings cmake.define.CMAKE_COMPILE_WARNING_AS_ERROR=ON .
	scripts/check-package dist/ulna-*.whl $(DEMO)

VERB ?= speed
bench: build
	"$(BIN)/pip" install --quiet --requirement bench/requirements.txt
	PYTHONPATH="$(CURDIR)/$(BUILD)/python" "$(BIN)/python" bench/scoreboard.py $(VERB) $(MODELS) $(FLAGS)

check: test lint sanitize aarch64 wheel

check-all: check
	scripts/check-package "git+file://$(CURDIR)" $(DEMO)

clean:
	rm -rf build dist

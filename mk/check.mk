# Tests, fuzzing, benchmarks and lint.

names_of = $(basename $(notdir $(wildcard $(1))))
unit_names := $(call names_of,tests/unit/*.c tests/unit/*.cpp)
fuzz_names := $(call names_of,tests/fuzz/*.c)
bench_names := $(call names_of,bench/*.c)

# ---- Programs. They lie in the home, beside vkml, so that they find what it finds.

unit_programs := $(unit_names:%=$(BUILD)/unit-%)
replay_programs := $(fuzz_names:%=$(BUILD)/replay-%)
fuzz_programs := $(fuzz_names:%=$(BUILD)/fuzz-%)
bench_programs := $(bench_names:%=$(BUILD)/bench-%)

$(unit_programs): $(BUILD)/unit-%: $(BUILD)/obj/tests/unit/%.o $(BUILD)/libvkml.a | home
	$(link)

$(replay_programs): $(BUILD)/replay-%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/obj/tests/replay.o \
                                       $(BUILD)/libvkml.a | home
	$(link)

$(fuzz_programs): $(BUILD)/fuzz-%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/libvkml.a | home
	$(link) -fsanitize=fuzzer

$(bench_programs): $(BUILD)/bench-%: $(BUILD)/obj/bench/%.o $(BUILD)/libvkml.a | home
	$(link)

# ---- Tests

sanitizers := -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all \
              -fno-omit-frame-pointer
run_tests = @$(PYTHON) scripts/run_tests.py $(BUILD)

.PHONY: test test-asan test-jobs test-package test-clang test-system test-arm test-programs asan
test: test-programs venv
	$(run_tests) $(PASSES)

test-asan: asan venv
	$(run_tests) suites-asan jobs-asan

test-jobs: all venv
	$(run_tests) $(if $(filter 2026.5.%,$(SLANG_VERSION)),jobs-older-slang,jobs)

test-package: all venv need-cmake need-c++
	$(run_tests) package

test-clang: deps need-clang venv
	@$(MAKE) BUILD=$(BUILD)/clang CC=clang OPT=-O1 all
	$(run_tests)/clang jobs-brief

# This installs the system's drivers, beside which the usual build must then work too.
test-system: all venv
	@$(MAKE) BUILD=$(BUILD)/system VULKAN_FROM=system OPT=-O0 all
	$(run_tests)/system suites-brief jobs-brief
	$(run_tests) jobs-brief

arm_root := .deps/arm64

test-arm: $(arm_root) need-arm venv
	@PKG_CONFIG_SYSROOT_DIR=$(arm_root) PKG_CONFIG_LIBDIR=$(arm_root)/usr/lib/aarch64-linux-gnu/pkgconfig \
	    $(MAKE) BUILD=$(BUILD)/arm MACHINE=aarch64 VULKAN_FROM=$(arm_root)/vulkan \
	    CC='aarch64-linux-gnu-gcc --sysroot=$(arm_root)' all
	$(run_tests)/arm jobs-arm

# Downloads 360 MB of weights, once, to the cache of the hub's client.
.PHONY: test-models
test-models: all $(examples_stamp)
	$(run_tests) models

test-programs: all $(unit_programs) $(replay_programs)

asan: deps
	@$(MAKE) BUILD=$(BUILD)/asan OPT=-O1 SANITIZE='$(sanitizers)' test-programs

.PHONY: conformance mutation
conformance mutation: all venv
	$(if $(SUITE),,$(error name the tests folder of a Slang checkout: make $@ SUITE=DIR))
	@VKML_BIN=$(BUILD)/vkml $(PYTHON) scripts/$@.py $(call quote,$(SUITE))

# ---- Fuzzing

FUZZ ?= $(fuzz_names)
FUZZ_SECONDS ?= 60

.PHONY: fuzz
fuzz: deps need-fuzz
	@$(MAKE) BUILD=$(BUILD)/fuzz CC=clang OPT=-O1 \
	    SANITIZE='$(sanitizers) -fsanitize=fuzzer-no-link' $(FUZZ:%=run-fuzz-%)

run-fuzz-%: $(BUILD)/fuzz-% FORCE
	@scripts/fuzz $< $* $(FUZZ_SECONDS)

# ---- Benchmarks, one at a time so that each has the machine to itself. Exit code 77 is a skip.

BENCH ?= $(call names_of,bench/*.py)

.PHONY: bench
bench: all $(bench_programs) $(bench_stamp)
	@for name in $(BENCH); do \
	    VKML_BIN=$(BUILD)/vkml $(PYTHON) bench/$$name.py || [ $$? = 77 ] || exit; \
	done

# ---- Lint

source_folders := include base compiler runtime cli python tests bench examples scripts testdata \
                  kernels docs
FILES ?= $(call files_under,$(source_folders),%.c %.cpp %.h %.py)
c_files = $(filter %.c %.cpp %.h,$(FILES))
python_files = $(filter %.py,$(FILES))
typed_python_files = $(filter-out tests/%,$(python_files))
tidy_targets = $(addprefix tidy/,$(filter %.c %.cpp,$(FILES)))

.PHONY: lint lint-format lint-includes lint-python format $(tidy_targets)
lint: lint-format lint-includes lint-python $(tidy_targets)

lint-format: need-lint
	@$(if $(c_files),clang-format-14 --dry-run --Werror $(c_files))

lint-includes: venv
	@$(if $(c_files),$(PYTHON) scripts/lint_includes.py $(c_files))

lint-python: venv
	@$(if $(python_files),$(PYTHON) -m ruff format --quiet --diff $(python_files))
	@$(if $(python_files),$(PYTHON) -m ruff check --quiet $(python_files))
	@$(if $(typed_python_files),$(PYTHON) -m mypy --no-error-summary $(typed_python_files))

# Without carets the compiler does not print a count of the warnings hidden in system headers.
$(tidy_targets): tidy/%: need-lint need-c++ home
	@clang-tidy-14 --quiet $* -- $(if $(filter %.cpp,$*),$(cxx_flags),$(c_flags)) \
	    -Iinclude -isystem $(BUILD)/obj/examples -fno-caret-diagnostics

tidy/examples/cmake/main.c: $(BUILD)/obj/examples/cubic.h
$(BUILD)/obj/examples/cubic.h: $(BUILD)/vkml $(wildcard examples/cmake/*.slang)
	$(call step,VKML) $< compile -q examples/cmake/cubic.slang --header $@

format: need-lint venv
	@$(if $(c_files),clang-format-14 -i $(c_files))
	@$(if $(python_files),$(PYTHON) -m ruff check --quiet --fix-only $(python_files))
	@$(if $(python_files),$(PYTHON) -m ruff format --quiet $(python_files))

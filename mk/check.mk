# Tests, fuzzing, benchmarks and lint.

unit_sources := $(wildcard tests/unit/*.c tests/unit/*.cpp)
unit_tests := $(patsubst tests/unit/%,$(BUILD)/tests/%,$(basename $(unit_sources)))

# A test program lies in the home, where it finds what vkml finds; tests/ holds a link to it.
$(unit_tests): $(BUILD)/tests/%: $(BUILD)/unit-%
	@mkdir -p $(@D); ln -sf ../$(<F) $@

$(unit_tests:$(BUILD)/tests/%=$(BUILD)/unit-%): $(BUILD)/unit-%: \
        $(BUILD)/obj/tests/unit/%.o $(BUILD)/libvkml.a | home
	$(call step,LINK) $(if $(wildcard tests/unit/$*.cpp),$(CXX),$(CC)) $(link_flags) -o $@ $^ \
	    $(link_libraries)

# ---- Lint

source_folders := base compiler runtime cli tests bench examples scripts testdata kernels docs
FILES ?= $(call files_under,$(source_folders),%.c %.cpp %.h %.py)
c_files = $(filter %.c %.cpp %.h,$(FILES))
python_files = $(filter %.py,$(FILES))
typed_python_files = $(filter-out tests/%,$(python_files))
tidy_targets = $(addprefix tidy/,$(filter %.c %.cpp,$(FILES)))

.PHONY: lint lint-format lint-python format $(tidy_targets)
lint: lint-format lint-python $(tidy_targets)

lint-format: need-lint
	@$(if $(c_files),clang-format-14 --dry-run --Werror $(c_files))

lint-python: venv
	@$(if $(python_files),$(PYTHON) -m ruff format --quiet --diff $(python_files))
	@$(if $(python_files),$(PYTHON) -m ruff check --quiet $(python_files))
	@$(if $(typed_python_files),$(PYTHON) -m mypy --no-error-summary $(typed_python_files))

# Without carets the compiler does not print a count of the warnings hidden in system headers.
$(tidy_targets): tidy/%: need-lint deps
	@clang-tidy-14 --quiet $* -- $(if $(filter %.cpp,$*),$(cxx_flags),$(c_flags)) \
	    -fno-caret-diagnostics

format: need-lint venv
	@$(if $(c_files),clang-format-14 -i $(c_files))
	@$(if $(python_files),$(PYTHON) -m ruff check --quiet --fix-only $(python_files))
	@$(if $(python_files),$(PYTHON) -m ruff format --quiet $(python_files))

# The pinned dependencies, fetched into .deps/ by the first target that needs each.

# The processor to build for: x86_64 or aarch64.
MACHINE := $(shell uname -m)
machine_suffix := $(if $(filter x86_64,$(MACHINE)),,-$(MACHINE))

SLANG_VERSION ?= 2026.12
SLANG_DIR ?= .deps/slang-$(SLANG_VERSION)$(machine_suffix)

# For each Slang, the slangpy wheel that carries it: its version, and its SHA-256 for each processor.
slang_wheel_2026.12 := 0.43.1 \
    x86_64=965dbbd1d907c90e17027945780146a67c66baf766f3d0b8af3f52ea2c4a8eb9 \
    aarch64=d5dbffd31d3ee8488d4b6a6648f78e49bffa055ee3036fde839bef9de57973ff
slang_wheel_2026.5.2 := 0.41.0 \
    x86_64=575d130686c6ac9fbfd6802b5e4ef6f273196c9389144c38754ad18cb08a5a00 \
    aarch64=e7e053eb3dc3b4beb109363e575c812ac984100a5c84cd80b909aee55737d1ff
slang_versions := $(patsubst slang_wheel_%,%,$(sort $(filter slang_wheel_%,$(.VARIABLES))))

# Lavapipe 26.2 crashes on a loop that reads through a pointer held in a storage buffer.
vulkan_pins := mesa-lavapipe=26.1.6 vulkan-validation-layers=1.4.341 libvulkan-loader=1.4.341 \
               libvulkan-headers=1.4.341 spirv-tools=2026.4
# In an environment of their own: spirv-tools refuses to share one with any other release of them.
spirv_headers_pins := spirv-headers=1.4.350

# A stamp is named after its pins, so that it is a change of pins, not of dates, that fetches anew.
stamp_of = .stamp-$(firstword $(shell { $(1); } | cksum))
vulkan_stamp := .deps/vulkan/$(call stamp_of,echo $(vulkan_pins))
spirv_headers_stamp := .deps/spirv-headers/$(call stamp_of,echo $(spirv_headers_pins))
venv_stamp := .deps/venv/$(call stamp_of,cat scripts/requirements.txt)
bench_stamp := .deps/venv/$(call stamp_of,cat scripts/requirements-bench.txt)
examples_stamp := .deps/venv/$(call stamp_of,cat examples/requirements.txt)

PYTHON := .deps/venv/bin/python
CONDA ?= $(firstword $(shell for tool in micromamba mamba conda; do command -v $$tool; done; :))
# The pins are those of conda-forge's packages for x86-64.
VULKAN_FROM ?= $(if $(machine_suffix),system,$(if $(CONDA)$(wildcard $(vulkan_stamp)),conda,system))

ifeq ($(VULKAN_FROM),conda)
vulkan_dir := .deps/vulkan
vulkan_includes := -isystem .deps/vulkan/include -isystem .deps/spirv-headers/include
deps: $(vulkan_stamp) $(spirv_headers_stamp)
else ifeq ($(VULKAN_FROM),system)
vulkan_dir := .deps/vulkan-system
deps: $(vulkan_dir)
else ifneq ($(wildcard $(VULKAN_FROM)/lib),)
vulkan_dir := $(VULKAN_FROM)
vulkan_includes := -isystem $(VULKAN_FROM)/include
else
$(error VULKAN_FROM is '$(VULKAN_FROM)'; it must be conda, system, or a folder with lib/ and include/)
endif

.PHONY: deps venv
deps: need-build $(filter .deps/slang-%,$(SLANG_DIR))
venv: $(venv_stamp)

# The system is asked every time: it takes a few milliseconds, and cannot go stale.
need-%: FORCE
	@scripts/need $*

.deps/slang-%: wheel = $(slang_wheel_$(SLANG_VERSION))
.deps/slang-%:
	$(if $(wheel),,$(error SLANG_VERSION is '$(SLANG_VERSION)'; it must be one of: $(slang_versions)))
	@scripts/need fetch
	@scripts/fetch-slang $(firstword $(wheel)) $(MACHINE) \
	    '$(patsubst $(MACHINE)=%,%,$(filter $(MACHINE)=%,$(wheel)))' $@

$(vulkan_stamp):
	@scripts/fetch-conda '$(CONDA)' $@ $(vulkan_pins)

$(spirv_headers_stamp):
	@scripts/fetch-conda '$(CONDA)' $@ --no-deps $(spirv_headers_pins)

.PHONY: .deps/vulkan-system
.deps/vulkan-system: need-build need-vulkan
	@scripts/share-spirv-tools $@

.deps/arm64:
	@scripts/need arm
	@scripts/fetch-arm64 $@

$(venv_stamp):
	@scripts/need venv
	@scripts/make-venv scripts/requirements.txt $@

$(examples_stamp): | $(venv_stamp)
	@scripts/make-venv examples/requirements.txt $@

$(bench_stamp): | $(venv_stamp)
	@scripts/make-venv scripts/requirements-bench.txt $@

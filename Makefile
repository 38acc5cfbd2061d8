# Builds build/vkml, fetching what it needs first. docs/install.md lists the targets and variables.

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.DEFAULT_GOAL := all

# Use every core, unless several goals are given: `make clean all` means one after the other.
ifeq ($(MAKELEVEL)$(word 2,$(MAKECMDGOALS)),0)
MAKEFLAGS += --jobs=$(shell nproc)
endif

# $(call quote,TEXT) is TEXT as one word of the shell.
quote = '$(subst ','\'',$(1))'

include mk/deps.mk

# The program finds its parts in the folder that holds it, its home. Each BUILD is a whole home.
BUILD ?= build
OPT ?= -O2

# Its number goes up with any change to include/vkml.h that breaks a program built before it.
soname := libvkml.so.0

libraries := libcjson libpng libxxhash zlib
warnings := -Wall -Wextra -Wshadow -Wvla -Werror

# These ask pkg-config only when a recipe runs, by when `deps` has installed what it reports on.
includes = -I. $(vulkan_includes) \
           $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(libraries)))
common_flags = -D_GNU_SOURCE $(includes) $(CPPFLAGS) $(warnings) -pthread -g -fPIC -fvisibility=hidden \
               $(OPT) $(SANITIZE)
c_flags = -std=c11 $(common_flags) $(CFLAGS)
cxx_flags = -std=c++17 -isystem $(BUILD)/slang/include $(common_flags) $(CXXFLAGS)
link_flags = -pthread $(SANITIZE) -Wl,-rpath,'$$ORIGIN/lib:$$ORIGIN/vulkan/lib' $(LDFLAGS)
link_libraries = $(cxx_runtime) $(shell pkg-config --libs $(libraries)) -lm $(LDLIBS)

# ASan wraps dlopen, which then no longer looks beside Slang for the libraries that Slang loads.
ifneq ($(SANITIZE),)
link_flags += -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/slang'
endif

# A process has one C++ runtime, the first to be loaded. Slang would load the system's, which can be
# too old for the bundled validation layer; so the program loads it first, from its home if it can.
cxx_runtime := -Wl,--push-state,--no-as-needed -l:libstdc++.so.6 -Wl,--pop-state

# $(call files_under,FOLDERS,PATTERN) searches subfolders too.
files_under = $(sort $(foreach entry,$(wildcard $(addsuffix /*,$(1))), \
                  $(filter $(2),$(entry)) $(call files_under,$(entry),$(2))))
objects_of = $(patsubst %,$(BUILD)/obj/%.o,$(basename $(1)))

library_objects := $(call objects_of,$(call files_under,base compiler runtime,%.c))
program_objects := $(call objects_of,$(call files_under,cli,%.c))

# One short line for each step, or the commands themselves under V=1.
step = $(if $(V),,@printf '  %-4s %s\n' $(1) $@;) mkdir -p $(@D);
link = $(call step,LINK) $(CC) $(link_flags) -o $@ $^ $(link_libraries)

# $(call record,TEXT) keeps TEXT in the target, whose date then tells when TEXT last changed.
record = @mkdir -p $(@D); text=$(call quote,$(1)); \
         [ "$$text" = "$$(cat $@ 2>/dev/null)" ] || printf '%s\n' "$$text" >$@

.PHONY: all home demo clean distclean FORCE
all: $(BUILD)/vkml $(BUILD)/$(soname)

$(BUILD)/vkml: $(program_objects) $(BUILD)/libvkml.a | home
	$(link)

# Installed, it is reached by a link in the folder above its home, which is then its $ORIGIN.
# It stays loaded, as do the drivers that it has given callbacks to.
$(BUILD)/$(soname): $(library_objects) $(BUILD)/obj/hash.o | home
	$(link) -shared -Wl,-soname,$(soname),-z,nodelete \
	    -Wl,-rpath,'$$ORIGIN/vkml/lib:$$ORIGIN/vkml/vulkan/lib'

$(BUILD)/libvkml.a: $(BUILD)/obj/hash.o
	$(call step,AR) rm -f $@; $(AR) rcs $@ $(library_objects) $<

$(BUILD)/obj/hash.o: $(library_objects) $(BUILD)/obj/list
	$(call step,CC) hash=$$(cat $(library_objects) | sha1sum); \
	    echo "const char vkml_build_hash[] = \"$${hash%% *}\";" | $(CC) $(c_flags) -x c -c -o $@ -

$(BUILD)/obj/%.o: %.c $(BUILD)/obj/flags
	$(call step,CC) $(CC) $(c_flags) -MMD -MP -c -o $@ $<

# Nothing there reads errno or a floating-point exception, which would keep its loops from vectors.
$(BUILD)/obj/runtime/simulator/operations.o: private c_flags += -fno-math-errno -fno-trapping-math

$(BUILD)/obj/%.o: %.cpp $(BUILD)/obj/flags | need-c++ home
	$(call step,CXX) $(CXX) $(cxx_flags) -MD -MP -c -o $@ $<

$(BUILD)/obj/flags: FORCE | deps
	$(call record,$(c_flags) $(link_flags) $(vulkan_pins))

$(BUILD)/obj/list: FORCE
	$(call record,$(library_objects) $(program_objects))

home: deps $(if $(filter conda,$(VULKAN_FROM)),$(BUILD)/libvulkan_lvp_bundle.so)
	@scripts/link-home $(BUILD) slang=$(call quote,$(SLANG_DIR)) vulkan=$(vulkan_dir) kernels=kernels

$(BUILD)/libvulkan_lvp_bundle.so: $(vulkan_stamp) scripts/bundle-lavapipe
	$(call step,LINK) scripts/bundle-lavapipe $(vulkan_dir)/lib $@

demo: all
	$(BUILD)/vkml run testdata/saxpy.json

clean:
	rm -rf $(BUILD)

distclean: clean
	rm -rf .deps

include mk/check.mk mk/install.mk

-include $(call files_under,$(BUILD)/obj,%.d)

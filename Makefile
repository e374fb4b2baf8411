# make         build/tracer, and a runtime for each architecture whose compiler is installed
# make demo    install what is missing, build, and trace two small programs
# make test    all the tests
# make lint    formatters, linters and the project's own checks
# make bench   speed, size and memory beside uftrace (SECTIONS="record read" picks some)
# make fuzz    each fuzzer for FUZZ_SECONDS
# make random  SEEDS random programs, from FIRST_SEED on
# make install, uninstall, dist, deb
# make clean
#
# V=1 shows the commands, and WERROR=1 makes warnings errors. More in docs/development.md,
# and in docs/installing.md for CROSS_COMPILE, STATIC, SYSROOT, PREFIX and DESTDIR.

export PATH ?= /usr/local/bin:/usr/bin:/bin
BUILD ?= build$(if $(CROSS_COMPILE),/$(patsubst %-,%,$(notdir $(CROSS_COMPILE))))
CXXFLAGS ?= -O2 -g1
PYTHON ?= /usr/bin/python3
JOBS ?= $(shell nproc)

MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(MAKELEVEL)$(filter clean,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(JOBS)
endif
.DELETE_ON_ERROR:
.SECONDEXPANSION:
.SECONDARY:

# $(call step,VERB) starts a recipe line that makes $@.
step = $(if $(V),,@printf '  %-5s %s\n' $(1) $@;) mkdir -p $(@D);

WARNINGS := -Wall -Wextra $(if $(WERROR),-Werror)
INCLUDES := -I. -I$(BUILD)/include
ABI_CHECKSUM := $(BUILD)/include/abi_checksum.h
HOST_FLAGS := -std=c++20 $(INCLUDES) $(WARNINGS) -D_FILE_OFFSET_BITS=64 -pthread -MMD -MP

include packaging/toolchain.mk

# Each folder is compiled as one unit, since most of the time for a small file goes into the standard library's
# templates. So the files of a folder can't use the same private name. A main.cpp is compiled by itself.
HOST_SOURCES := $(shell find analysis arch binary cmds recorder trace utils views -name '*.cpp' -not -path '*/relay/*')
HOST_FOLDERS := $(sort $(patsubst %/,%,$(dir $(HOST_SOURCES))))
sources_in = $(sort $(filter-out %/main.cpp,$(wildcard $(1)/*.cpp)))
# $(call objects,KIND,FOLDERS)
objects = $(2:%=$(BUILD)/$(1)/%/unit.o)
# These run no loop over a trace's calls, so by default they are optimised less. They are linked last, since the
# linker keeps the first copy of a template.
COLD_FOLDERS := $(filter arch cmds cmds/% recorder/modules recorder/remote recorder/session views/tui views/web/serve,$(HOST_FOLDERS))
HOST_OBJECTS := $(call objects,host,$(filter-out $(COLD_FOLDERS),$(HOST_FOLDERS)) $(COLD_FOLDERS)) \
  $(BUILD)/host/cmds/main.o
ifeq ($(origin CXXFLAGS),file)
$(call objects,host,$(COLD_FOLDERS)): private CXXFLAGS += -O1
endif

.PHONY: all demo clean FORCE
.DEFAULT_GOAL := all
TOOL := $(BUILD)/tracer$(if $(STATIC),-static)
all: $(TOOL) $(BUILD)/lib/tracer/cargo/rustc-wrapper $(BUILD)/lib/tracer/cargo/runner \
  $(BUILD)/lib/tracer/gdb_stubs.py

STATIC_FMT := $(if $(IS_CLANG),,$(BUILD)/host/fmt.o)

$(BUILD)/tracer: $(HOST_OBJECTS) $(if $(STATIC_CXX),$(STATIC_FMT))
	$(call step,LINK) $(CXX) $(CXXFLAGS) $(LDFLAGS) $(STATIC_CXX) -Wl,--gc-sections -o $@ $^ $(HOST_LIBS)

$(BUILD)/tracer-static: $(HOST_OBJECTS) $(STATIC_FMT) $(BUILD)/host/libeu.a
	$(call step,LINK) $(CXX) $(CXXFLAGS) $(LDFLAGS) -static -o $@ $(filter %.o,$^) $(STATIC_LIBS) $(filter %.a,$^)

# As the last archive, it is used only where elfutils lacks these functions.
$(BUILD)/host/libeu.a: $(BUILD)/host/packaging/libeu.o
	$(call step,AR) $$($(CXX) -print-prog-name=ar) rcs $@ $<

# Distributions have no libfmt.a. This keeps every function of its header-only form, which takes its place.
$(BUILD)/host/fmt.o: | $(CROSS_LIBRARIES)
	$(call step,CXX) $(compile_host) -O1 -DFMT_HEADER_ONLY -fkeep-inline-functions -ffunction-sections \
	  -include fmt/format.h -x c++ -c -o $@ /dev/null

$(BUILD)/lib/tracer/cargo/%: cmds/cargo/%
	$(call step,COPY) cp $< $@

$(BUILD)/lib/tracer/%.py: recorder/system/%.py
	$(call step,COPY) cp $< $@

# The assembler reads these, so the compiler doesn't list them.
$(foreach kind,host sanitize fuzz,$(call objects,$(kind),views/web)): \
  $(wildcard $(addprefix views/web/page/*.,html css js))
$(foreach kind,host sanitize fuzz,$(call objects,$(kind),views/script)): views/script/driver.py

$(ABI_CHECKSUM): $(sort $(wildcard abi/*.h))
	$(call step,GEN) cat $^ | cksum | awk '{ print "#define TRACER_ABI_CHECKSUM", $$1 }' >$@

$(foreach kind,host sanitize fuzz,$(call objects,$(kind),recorder/system)): $(ABI_CHECKSUM)

$(foreach kind,host sanitize fuzz,$(call objects,$(kind),recorder/kernel trace/uftrace)): \
  private HOST_FLAGS += $(KERNEL_FLAGS)

# Written only when the list of files changes.
unit_text = printf '\#include "%s"\n' $(1)
$(BUILD)/units/%/unit.cpp: FORCE
	@mkdir -p $(@D); $(call unit_text,$(call sources_in,$*)) | cmp -s - $@ || $(call unit_text,$(call sources_in,$*)) >$@

compile_host = $(CXX) $(HOST_FLAGS) $(COMPILER_FLAGS) $(LIBRARY_FLAGS) $(CPPFLAGS) $(CXXFLAGS)
PRECOMPILED := $(BUILD)/host/precompiled.h

$(BUILD)/host/%/unit.o: $(BUILD)/units/%/unit.cpp | $(PRECOMPILED)
	$(call step,CXX) $(compile_host) -include $(PRECOMPILED) -c -o $@ $<

$(BUILD)/host/%.o: %.cpp | $(PRECOMPILED)
	$(call step,CXX) $(compile_host) -include $(PRECOMPILED) -c -o $@ $<

$(PRECOMPILED): packaging/precompiled.h packaging/toolchain.mk | $(CROSS_LIBRARIES)
	$(call step,PCH) $(compile_host) -x c++-header -c -o $@.gch $<
	@cp $< $@

demo:
	+@BUILD=$(BUILD) examples/demo

clean:
	rm -rf $(BUILD)

-include libmcount/runtime.mk
include recorder/relay/relay.mk
include packaging/packaging.mk
include tests/tests.mk
-include $(shell find $(addprefix $(BUILD)/,host sanitize fuzz capstone5) -name '*.d' 2>/dev/null)

# make         build/tracer, and a runtime for each architecture whose compiler is installed
# make demo    trace two small programs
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

# $(call step,VERB) starts a recipe line that makes $@.
step = $(if $(V),,@printf '  %-5s %s\n' $(1) $@;) mkdir -p $(@D);

WARNINGS := -Wall -Wextra $(if $(WERROR),-Werror)
HOST_FLAGS := -std=c++20 -I. $(WARNINGS) -D_FILE_OFFSET_BITS=64 -pthread -MMD -MP
HOST_LIBS := -ldw -lelf -lcapstone -liberty -lre2 -lfmt -lzstd -lxxhash -lncursesw -lz -pthread

include packaging/toolchain.mk

HOST_SOURCES := $(sort $(shell find analysis arch binary cmds recorder trace utils views -name '*.cpp' -not -path '*/runtime/*' -not -path '*/relay/*'))

# $(call objects,KIND,FOLDERS): what is compiled from those folders into $(BUILD)/KIND, apart from any main.
# With UNITY=1, each folder becomes a few large units: see scripts/unity.py.
sources_in = $(filter-out %/main.cpp,$(filter $(1:=/%),$(HOST_SOURCES) $(wildcard tests/unit/*.cpp)))
separate_objects = $(patsubst %.cpp,$(BUILD)/$(1)/%.o,$(call sources_in,$(2)))
objects = $(if $(UNITY),$(2:%=$(BUILD)/$(1)/%.units),$(separate_objects))
compile_units = $(call step,CXX) $(PYTHON) scripts/unity.py $@ $(call sources_in,$*) --

HOST_FOLDERS := $(sort $(foreach source,$(HOST_SOURCES),$(firstword $(subst /, ,$(source)))))
HOST_OBJECTS := $(BUILD)/host/cmds/main.o $(call objects,host,$(HOST_FOLDERS))

.PHONY: all demo clean
.DEFAULT_GOAL := all
TOOL := $(BUILD)/tracer$(if $(STATIC),-static)
all: $(TOOL) $(BUILD)/lib/tracer/cargo/rustc-wrapper $(BUILD)/lib/tracer/cargo/runner \
  $(BUILD)/lib/tracer/gdb_stubs.py

$(BUILD)/tracer: $(BUILD)/tracer-$(LINKING)
	$(call step,COPY) ln -f $< $@

$(BUILD)/tracer-shared: $(HOST_OBJECTS) $(if $(findstring clang,$(CXX)),$(STATIC_FMT))
	$(call step,LINK) $(CXX) $(CXXFLAGS) $(LDFLAGS) -o $@ $^ $(HOST_LIBS)

$(BUILD)/tracer-static: $(HOST_OBJECTS) $(STATIC_FMT)
	$(call step,LINK) $(CXX) $(CXXFLAGS) $(LDFLAGS) -static -o $@ $^ $(STATIC_LIBS)

$(BUILD)/lib/tracer/cargo/%: cmds/cargo/%
	$(call step,COPY) cp $< $@

$(BUILD)/lib/tracer/%.py: recorder/system/%.py
	$(call step,COPY) cp $< $@

# The assembler reads these, so the compiler doesn't list them.
$(foreach kind,host sanitize fuzz,$(BUILD)/$(kind)/views/web/assets.o $(BUILD)/$(kind)/views.units): \
  $(wildcard $(addprefix views/web/page/*.,html css js))

PRECOMPILED := $(if $(PRECOMPILE),$(BUILD)/host/precompiled.h)
compile_host = $(CXX) $(HOST_FLAGS) $(CPPFLAGS) $(CXXFLAGS) $(PRECOMPILED:%=-include %)

$(BUILD)/host/%.units: $$(call sources_in,$$*) | $(PRECOMPILED) $(CROSS_LIBRARIES)
	$(compile_units) $(compile_host) -Wno-subobject-linkage

$(BUILD)/host/%.o: %.cpp | $(PRECOMPILED) $(CROSS_LIBRARIES)
	$(call step,CXX) $(compile_host) -c -o $@ $<

$(BUILD)/host/precompiled.h: utils/precompiled.h | $(CROSS_LIBRARIES)
	$(call step,PCH) $(CXX) $(HOST_FLAGS) $(CPPFLAGS) $(CXXFLAGS) -x c++-header -c -o $@.gch $<
	@cp $< $@

# Targets that install packages go on in a second make, which sees the new compilers.
demo:
	@scripts/install-packages build
	@$(MAKE) all
	@examples/demo $(BUILD)

clean:
	rm -rf $(BUILD)

-include libmcount/runtime.mk
include recorder/relay/relay.mk
include packaging/packaging.mk
include tests/tests.mk
-include $(shell find $(BUILD)/host $(BUILD)/sanitize $(BUILD)/fuzz -name '*.d' 2>/dev/null)

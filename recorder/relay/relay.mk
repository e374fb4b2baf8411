# The relay that `record --remote` copies to a board: one for each runtime, or for those in RELAYS. It is static,
# and needs no library but the compiler's own. RELAY_CXX_arm and the like name another compiler.
RELAYS ?= $(RUNTIMES)
relay_compiler = $(or $(RELAY_CXX_$(1)),$(call runtime_compiler,$(1)))
RELAY_SOURCES := $(filter-out %/main.cpp,$(wildcard recorder/relay/*.cpp)) \
  $(patsubst %,recorder/remote/%.cpp,header_diff link streams word_codec) \
  $(patsubst %,recorder/system/%.cpp,clock datagram exit_watch host launch procfs schedule session_socket shared_memory target) \
  recorder/system/abilities.cpp \
  $(patsubst %,utils/%.cpp,byte_reader file process text units)
RELAY_FLAGS := -std=c++20 $(INCLUDES) $(WARNINGS) -Wno-unknown-warning-option $(GCC_FLAGS) -D_FILE_OFFSET_BITS=64 -O1 \
  -DFMT_HEADER_ONLY -DFMT_STATIC_THOUSANDS_SEPARATOR="','" -isystem $(BUILD)/relay/include -ffunction-sections

.PHONY: relays
all relays: $(RELAYS:%=$(BUILD)/lib/tracer/%/tracer-relay)

# Lends a cross compiler the headers of {fmt}, and no others of this machine.
$(BUILD)/relay/include/fmt: | $(CROSS_LIBRARIES)
	@mkdir -p $(@D); header=$$(echo '#include <fmt/format.h>' | $(CXX) $(LIBRARY_FLAGS) $(CPPFLAGS) -x c++ -M - | \
	  grep -o '[^ ]*/fmt/format\.h' | sed -n 1p) && ln -sfn "$${header%/*}" $@

# As one unit, which compiles several times faster.
$(BUILD)/relay/%.o: recorder/relay/main.cpp recorder/relay/relay.mk $(ABI_CHECKSUM) | $(BUILD)/relay/include/fmt
	$(call step,CXX) $(call relay_compiler,$*) $(RELAY_FLAGS) $(RELAY_SOURCES:%=-include %) -MMD -MP -c -o $@ $<

# Some distributions keep the static libraries in packages of their own. All else works without them.
$(BUILD)/lib/tracer/%/tracer-relay: $(BUILD)/relay/%.o
	$(call step,LINK) if $(call relay_compiler,$*) -print-file-name=libc.a | grep -q / && \
	  $(call relay_compiler,$*) -print-file-name=libstdc++.a | grep -q /; then \
	  $(call relay_compiler,$*) -static -s -Wl,--gc-sections $(ANY_PAGE_SIZE) -o $@ $<; else \
	  echo "--remote won't reach $* boards: $(firstword $(call relay_compiler,$*)) lacks libc.a or libstdc++.a" >&2; fi

-include $(RELAYS:%=$(BUILD)/relay/%.d)

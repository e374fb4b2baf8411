# The relay that `record --remote` copies to a board: one for each runtime, or for those in RELAYS. It is static,
# and needs no library but zstd, libtracefs and the compiler's own.
# RELAY_CXX_arm and the like name another compiler.
RELAYS ?= $(RUNTIMES)
relay_compiler = $(or $(RELAY_CXX_$(1)),$(call runtime_compiler,$(1)))
relay_files = $(patsubst %,$(1)/%.cpp,$(2))

# It is compiled in two units. Only the first runs for each call, so only that is optimised for speed.
RELAY_UNITS := calls rest
RELAY_SOURCES_calls := $(wildcard recorder/stacks/*.cpp) \
  $(call relay_files,recorder,control/flight_ring drain/ring_reader drain/thread drain/thread_output) \
  $(call relay_files,trace,chunk_encoder column_packer encoding select/judge select/off_gaps select/stage)
RELAY_SOURCES_rest := $(filter-out $(RELAY_SOURCES_calls) %/without_zstd.cpp %/without_tracefs.cpp, \
    $(wildcard $(addsuffix /*.cpp,recorder/control recorder/drain recorder/inject recorder/relay))) \
  $(call relay_files,recorder/modules,answer blocking_calls cull_policy function_table plan reading_label runtime_filter) \
  recorder/modules/value_attachments.cpp \
  $(call relay_files,recorder,remote/link remote/streams session/recorder session/untraced_programs) \
  $(call relay_files,recorder/system,abilities clock datagram exit_watch host launch procfs schedule) \
  $(call relay_files,recorder/system,running_process machine_load other_networks session_socket shared_memory target trials) \
  $(call relay_files,trace,omissions process_end readings value_layout_writer writer) \
  $(call relay_files,trace/select,condition constants description pattern rules selection) \
  $(call relay_files,binary/values,contents literals lookup pointers printer snapshot spec type) \
  $(call relay_files,utils,byte_reader file message_log process progress signal_names terminal text thread_pool units)
# On ARMv7 the loops over calls take fewer instructions than in Thumb mode.
RELAY_OPTIMISATION ?= $(if $(filter %/calls,$(1)),-O2 $(if $(filter arm/%,$(1)),-marm),-Og)
RELAY_FLAGS := -std=c++20 $(INCLUDES) $(WARNINGS) -Wno-unknown-warning-option $(GCC_FLAGS) -D_FILE_OFFSET_BITS=64 -pthread \
  -DFMT_HEADER_ONLY -DFMT_STATIC_THOUSANDS_SEPARATOR="','" -DXXH_INLINE_ALL -idirafter $(BUILD)/relay/include \
  -ffunction-sections

.PHONY: relays
all relays: $(RELAYS:%=$(BUILD)/lib/tracer/%/tracer-relay)

# Lends a cross compiler these headers of this machine, and no others.
RELAY_HEADERS := $(addprefix $(BUILD)/relay/include/,fmt xxhash.h zstd.h zstd_errors.h)
$(RELAY_HEADERS): $(BUILD)/relay/include/%: | $(CROSS_LIBRARIES)
	@mkdir -p $(@D); found=$$(echo '#include <$(subst fmt,fmt/format.h,$*)>' | \
	  $(CXX) $(LIBRARY_FLAGS) $(CPPFLAGS) -x c++ -M - | grep -o '[^ ]*/$*' | sed -n 1p) && ln -sfn "$$found" $@

# The stem is MACHINE/UNIT.
$(BUILD)/relay/%.o: recorder/relay/relay.mk $(ABI_CHECKSUM) | $(RELAY_HEADERS)
	$(call step,CXX) $(call unit_text,$(RELAY_SOURCES_$(*F))) >$(@:.o=.cpp); \
	  $(call relay_compiler,$(*D)) $(RELAY_FLAGS) $(call RELAY_OPTIMISATION,$*) -MMD -MP -c -o $@ $(@:.o=.cpp)

# $(call find_archive,NAME,PACKAGES) sets `library` to the path of NAME.a, if there is one. Debian's cross compilers come
# without them, so for those they are downloaded.
debian_name = $(subst aarch64,arm64,$(subst arm,armhf,$(filter arm aarch64,$(1))))
find_archive = library=$$($(call relay_compiler,$*) -print-file-name=$(1).a); \
  if [ ! -f "$$library" ] && [ -z "$(RELAY_CXX_$*)" ] && [ -n "$(call debian_name,$*)" ] && [ -f /etc/debian_version ]; then \
    library=$$(scripts/cross-libraries $(call debian_name,$*) $(2))/usr/lib/$(TRIPLE_$*)/$(1).a; fi

$(BUILD)/relay/%/libzstd.a: | $(RELAY_HEADERS)
	$(call step,FIND) $(call find_archive,libzstd,libzstd-dev); \
	  if [ -f "$$library" ]; then cp "$$library" $@; else \
	    echo "$* boards won't compress their traces: $(firstword $(call relay_compiler,$*)) lacks libzstd.a" >&2; \
	    $(call relay_compiler,$*) $(RELAY_FLAGS) -c -o $@ recorder/relay/without_zstd.cpp; fi

# recorder/kernel/, with what it needs of its libraries.
$(BUILD)/relay/%/kernel.o: $(wildcard recorder/kernel/* recorder/relay/without_tracefs.cpp) recorder/relay/relay.mk \
  $(ABI_CHECKSUM) trace/model.h trace/kernel_pages.h | $(RELAY_HEADERS)
	$(call step,CXX) $(call find_archive,libtracefs,libtrace); \
	  if [ -f "$$library" ]; then $(call unit_text,$(call sources_in,recorder/kernel)) >$(@:.o=.cpp); \
	    sources="$(@:.o=.cpp) $$library $${library%/*}/libtraceevent.a"; else \
	    echo "-k won't reach $* boards: $(firstword $(call relay_compiler,$*)) lacks libtracefs.a" >&2; \
	    sources=recorder/relay/without_tracefs.cpp; fi; \
	  $(call relay_compiler,$*) $(filter-out -pthread,$(RELAY_FLAGS)) $(KERNEL_FLAGS) $(call RELAY_OPTIMISATION,kernel) -r -nostdlib -o $@ $$sources

# Some distributions keep the static libraries in packages of their own. All else works without them.
# libtraceevent is never asked to load a plugin, so it needs no `dlopen`.
$(BUILD)/lib/tracer/%/tracer-relay: $(addprefix $(BUILD)/relay/%/,$(RELAY_UNITS:=.o) kernel.o libzstd.a)
	$(call step,LINK) if $(call relay_compiler,$*) -print-file-name=libc.a | grep -q / && \
	  $(call relay_compiler,$*) -print-file-name=libstdc++.a | grep -q /; then \
	  $(call relay_compiler,$*) -static -s -pthread -Wl,--gc-sections $(ANY_PAGE_SIZE) -o $@ $^ \
	    -Wl,--wrap=dlopen,--defsym=__wrap_dlopen=0 $(if $(filter arm,$*),-latomic); else \
	  echo "--remote won't reach $* boards: $(firstword $(call relay_compiler,$*)) lacks libc.a or libstdc++.a" >&2; fi

-include $(wildcard $(RELAYS:%=$(BUILD)/relay/%/*.d))

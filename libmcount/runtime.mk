# One runtime for each architecture whose compiler is installed, or for those in RUNTIMES.
TRIPLE_x86_64 := x86_64-linux-gnu
TRIPLE_arm := arm-linux-gnueabihf
TRIPLE_aarch64 := aarch64-linux-gnu
native_compiler = $(filter-out -mcpu=% -march=% -mfpu=%,$(CXX))
runtime_compiler = $(if $(filter $(1),$(ARCHITECTURE)),$(native_compiler),$(TRIPLE_$(1))-g++)
RUNTIMES ?= $(foreach arch,x86_64 arm aarch64,\
  $(if $(shell command -v $(firstword $(call runtime_compiler,$(arch)))),$(arch)))

# The user's CXXFLAGS don't apply: a stack protector, a sanitizer or a vector register would break the rules
# in state.h. A library that is marked for shadow stacks would have them switched on.
RUNTIME_FLAGS := -std=c++20 $(INCLUDES) $(WARNINGS) -O2 -g1 -fPIC -fvisibility=hidden -ffreestanding -fno-builtin \
  -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-stack-protector -fno-strict-aliasing -U_FORTIFY_SOURCE \
  -fasynchronous-unwind-tables -mgeneral-regs-only
RUNTIME_FLAGS_x86_64 := -mno-red-zone -fcf-protection=none
RUNTIME_FLAGS_arm := -marm -march=armv6k+fp
RUNTIME_FLAGS_aarch64 := -mno-outline-atomics -mbranch-protection=none
# Linked against nothing, so that its imports have no versions and it loads with any glibc or musl.
RUNTIME_LINK_FLAGS := -shared -nostdlib -Wl,-z,now,-z,relro,-z,nodelete,--build-id,--eh-frame-hdr $(ANY_PAGE_SIZE)
# Past all else, so that it gets a segment of its own: see libmcount/reserve.h.
RUNTIME_LINK_FLAGS += -Wl,--section-start=tracer_reserve=0x400000
RUNTIME_LIBRARIES := $(RUNTIMES:%=$(BUILD)/lib/tracer/%/libmcount.so)

.PHONY: runtimes
all runtimes: $(RUNTIME_LIBRARIES)

compile_runtime = $(call runtime_compiler,$*) $(RUNTIME_FLAGS) $(RUNTIME_FLAGS_$*) $(RUNTIME_DEFINES)
runtime_headers = $(wildcard abi/*.h libmcount/*.h arch/common/runtime/*.h arch/$*/runtime/*.h) $(ABI_CHECKSUM) \
  libmcount/runtime.mk

# The core needs nothing but libmcount/front_end.h, as scripts/check-runtime-imports sees to.
$(BUILD)/runtime/%/core.o: $(sort $(wildcard libmcount/*.cpp)) $$(wildcard arch/$$*/runtime/*.S) $$(runtime_headers)
	$(call step,CXX) $(compile_runtime) -r -nostdlib -o $@ $(filter %.cpp %.S,$^)

$(BUILD)/lib/tracer/%/libmcount.so: $(BUILD)/runtime/%/core.o $(sort $(wildcard libmcount/preload/*.[ch]*))
	$(call step,CXX) $(compile_runtime) $(RUNTIME_LINK_FLAGS) -o $@ $(filter %.o %.cpp,$^)

# The runtime for static programs and for attaching: see abi/injection.h. It shares some of the stand-ins.
INJECTED_SOURCES := $(sort $(wildcard libmcount/*.cpp libmcount/inject/*.cpp)) \
  $(patsubst %,libmcount/preload/%.cpp,clone jumps restrictions thread_names unwind_tables walks)
INJECTED_FLAGS := -DTRACER_INJECTED -ffunction-sections -e tracer_entry \
  -Wl,-Bsymbolic,-z,defs,-z,noseparate-code,-z,norelro,--gc-sections,--version-script=libmcount/inject/exports.map
all runtimes: $(RUNTIMES:%=$(BUILD)/lib/tracer/%/libmcount.injected.so)

# The assembly comes first, since the stubs must be within a branch's reach of the code.
$(BUILD)/lib/tracer/%/libmcount.injected.so: $(INJECTED_SOURCES) $(wildcard libmcount/*/*.h libmcount/inject/*.map) \
    $$(wildcard arch/$$*/runtime/*.S) $$(runtime_headers)
	$(call step,CXX) $(compile_runtime) $(RUNTIME_LINK_FLAGS) $(INJECTED_FLAGS) -o $@ \
	  $(filter-out %/syscall.S,$(filter %.S,$^)) $(filter %.cpp,$^)

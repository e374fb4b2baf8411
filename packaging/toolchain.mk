# Which compiler builds the tool, and where its libraries are.

ifeq ($(origin CXX),default)
# There is no C here, so CC only serves to name its sibling.
c_compiler := $(if $(filter default undefined,$(origin CC)),$(CROSS_COMPILE)gcc,$(CC))
CXX := $(shell echo '$(c_compiler)' | sed -E 's/(^|[ /-])(gcc|cc|clang)(-[0-9.]+)?( |$$)/\1\2++\3\4/; s/gcc\+/g+/; s/cc\+/c+/')
endif
override CXX += $(SYSROOT:%=--sysroot=%)
STRIP ?= $(shell $(CXX) -print-prog-name=strip)

MACHINE := $(shell $(CXX) -dumpmachine 2>/dev/null)
ARCHITECTURE := $(patsubst arm%,arm,$(firstword $(subst -, ,$(MACHINE))))
DEBIAN_ARCHITECTURE := $(subst x86_64,amd64,$(subst aarch64,arm64,$(subst arm,armhf,$(ARCHITECTURE))))

ifeq ($(ARCHITECTURE),arm)
HOST_FLAGS += -Wno-psabi # Notes on a change in gcc 7.
HOST_LIBS += -Wl,--push-state,--as-needed -latomic -Wl,--pop-state # For 64-bit atomics on ARMv6.
endif

STATIC_FMT := $(if $(filter /%,$(shell $(CXX) -print-file-name=libfmt.a)),,$(BUILD)/host/packaging/static_fmt.o)
# With what the shared libraries would have brought along.
STATIC_LIBS = $(filter-out $(if $(STATIC_FMT),-lfmt),$(HOST_LIBS)) \
  $(if $(filter -lncurses%,$(HOST_LIBS)),-ltinfo) -lz -llzma -lbz2

# Loading the shared libraries takes longer than all the rest of start-up. So a plain `make` links statically,
# but whoever passes flags or a cross compiler of their own gets what they expect.
is_plain_build = $(and $(filter file,$(origin CXXFLAGS)),$(if $(LDFLAGS)$(CROSS_COMPILE)$(SYSROOT),,yes))
static_archives = $(patsubst -l%,lib%.a,$(filter -l%,$(STATIC_LIBS)) -lstdc++ -lc)
missing_archives = $(filter-out /%,$(foreach archive,$(static_archives),$(shell $(CXX) -print-file-name=$(archive))))
LINKING ?= $(if $(is_plain_build),$(if $(missing_archives),shared,static),shared)

# Debian's cross compilers have no sysroot, and come with libc and libstdc++ alone.
is_cross_compiler = $(filter-out $(shell uname -m)-%,$(filter arm-linux-gnueabihf aarch64-linux-gnu,$(MACHINE)))
has_sysroot = $(filter-out /,$(shell $(CXX) $(CPPFLAGS) $(CXXFLAGS) -print-sysroot 2>/dev/null))
has_libraries = $(filter /%,$(shell $(CXX) -print-file-name=libdw.so))
ifneq ($(and $(is_cross_compiler),$(if $(has_sysroot)$(has_libraries),,lacks them)),)
CROSS_LIBRARIES := $(BUILD)/libraries
library_folders := $(CROSS_LIBRARIES)/usr/lib/$(MACHINE) $(CROSS_LIBRARIES)/lib/$(MACHINE)
HOST_FLAGS += -idirafter $(CROSS_LIBRARIES)/usr/include/$(MACHINE)
HOST_LIBS += $(foreach folder,$(library_folders),-L$(folder) -Wl,-rpath-link,$(folder))

$(CROSS_LIBRARIES): packages.txt
	$(call step,FETCH) folder=$$(scripts/cross-libraries $(DEBIAN_ARCHITECTURE)) && \
	  ln -sfn "$$folder" $@ && touch "$$folder"
endif

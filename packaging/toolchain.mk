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

HOST_FLAGS += -DFMT_HEADER_ONLY
HOST_LIBS := -ldw -lelf -lcapstone -liberty -lre2 -lzstd -lxxhash -lncursesw -lz -pthread
STATIC_LIBS = $(HOST_LIBS) -ltinfo -lz -llzma -lbz2

ifeq ($(ARCHITECTURE),arm)
HOST_FLAGS += -Wno-psabi # Notes on a change in gcc 7.
HOST_LIBS += -Wl,--push-state,--as-needed -latomic -Wl,--pop-state # For 64-bit atomics on ARMv6.
endif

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

# Which compiler builds the tool, and where its libraries are.

ifeq ($(origin CXX),default)
# There is no C here, so CC only serves to name its sibling.
c_compiler := $(if $(filter default undefined,$(origin CC)),$(CROSS_COMPILE)gcc,$(CC))
CXX := $(shell echo '$(c_compiler)' | sed -E 's/(^|[ /-])(gcc|cc|clang)(-[0-9.]+)?( |$$)/\1\2++\3\4/; s/gcc\+/g+/; s/cc\+/c+/')
endif
comma := ,
override CXX += $(SYSROOT:%=--sysroot=%)
STRIP ?= $(shell $(CXX) -print-prog-name=strip)

MACHINE := $(shell $(CXX) -dumpmachine 2>/dev/null)
ARCHITECTURE := $(patsubst arm%,arm,$(firstword $(subst -, ,$(MACHINE))))
DEBIAN_ARCHITECTURE := $(subst x86_64,amd64,$(subst aarch64,arm64,$(subst arm,armhf,$(ARCHITECTURE))))

IS_CLANG := $(findstring clang,$(shell $(CXX) --version 2>/dev/null))

# Debian's cross compilers have no sysroot, and come with libc and libstdc++ alone.
is_cross_compiler = $(filter-out $(shell uname -m)-%,$(filter arm-linux-gnueabihf aarch64-linux-gnu,$(MACHINE)))
sysroot := $(or $(SYSROOT),$(filter-out /,$(shell $(CXX) $(CPPFLAGS) $(CXXFLAGS) -print-sysroot 2>/dev/null)))
has_libraries = $(filter /%,$(shell $(CXX) -print-file-name=libdw.so))
ifneq ($(and $(is_cross_compiler),$(if $(sysroot)$(has_libraries),,lacks them)),)
CROSS_LIBRARIES := $(BUILD)/libraries
sysroot := $(abspath $(CROSS_LIBRARIES))
HOST_FLAGS += -idirafter $(sysroot)/usr/include/$(MACHINE)
LINK_FLAGS := $(foreach folder,usr/lib lib,$(addsuffix $(sysroot)/$(folder)/$(MACHINE),-L -Wl$(comma)-rpath-link$(comma)))

$(CROSS_LIBRARIES): packages.txt
	$(call step,FETCH) folder=$$(scripts/cross-libraries $(DEBIAN_ARCHITECTURE)) && \
	  ln -sfn "$$folder" $@ && touch "$$folder"
endif

# Yocto and Buildroot point pkg-config at the target's libraries themselves.
pkg_config_folders = $(foreach folder,lib/$(MACHINE) lib64 lib share,$(sysroot)/usr/$(folder)/pkgconfig)
ifneq ($(PKG_CONFIG_LIBDIR)$(PKG_CONFIG_SYSROOT_DIR),)
PKG_CONFIG ?= pkg-config
else ifneq ($(sysroot),)
PKG_CONFIG ?= PKG_CONFIG_SYSROOT_DIR=$(sysroot) PKG_CONFIG_LIBDIR=$(subst $() ,:,$(pkg_config_folders)) pkg-config
else
PKG_CONFIG ?= $(if $(is_cross_compiler),PKG_CONFIG_LIBDIR=/usr/lib/$(MACHINE)/pkgconfig:/usr/share/pkgconfig )pkg-config
endif

# Asked when a recipe runs, since by then the libraries have been fetched. libiberty has no file for pkg-config.
LIBRARIES := libdw libelf capstone re2 libzstd liblzma libxxhash ncursesw zlib
pkg_config = $(shell $(PKG_CONFIG) $(1))$(if $(filter-out 0,$(.SHELLSTATUS)),$(error $(missing_library)))
missing_library := A library is missing. On Debian, run `scripts/install-packages build`. Elsewhere, see packages.txt
# As -isystem, a sysroot's own /usr/include would come too early for the #include_next in libstdc++.
include_flags = $(patsubst -I%,-isystem %,$(filter-out %/usr/include,$(call pkg_config,--cflags-only-I $(LIBRARIES) fmt)))
# Only once, since it takes seconds to walk through RE2's dependencies on Abseil.
LIBRARY_FLAGS = $(eval LIBRARY_FLAGS := $$(include_flags))$(LIBRARY_FLAGS)
link_with = $(LINK_FLAGS) $(if $(filter arm,$(ARCHITECTURE)),$(ANY_PAGE_SIZE)) \
  -Wl,--as-needed $(call pkg_config,--libs $(1)) -liberty $(LIBATOMIC) -pthread
KERNEL_LIBRARIES := libtracefs libtraceevent
SERVER_LIBRARIES := libevent_extra libevent_core
KERNEL_FLAGS = $(patsubst -I%,-isystem %,$(filter-out %/usr/include,$(call pkg_config,--cflags-only-I $(KERNEL_LIBRARIES))))

# Loading shared libraries would take half of a recording's start. So unless SHARED is set, each comes from its archive
# if it has one. These don't: the C library, and elfutils with what that loads anyway.
ALWAYS_SHARED := -lm -ldl -lrt -lpthread -latomic -ldw -lelf -lz -llzma
archive_of = $(if $(SHARED),,$(filter /%,$(shell $(CXX) -print-file-name=$(1:-l%=lib%.a))))
archive_or_flag = $(or $(foreach flag,$(filter-out $(ALWAYS_SHARED),$(filter -l%,$(1))),$(call archive_of,$(flag))),$(1))
# Capstone has 70,000 pointers to relocate for other processors. These names keep that part of its archive out.
# GNU ld must see them first.
unused_decoders := AArch64 EVM M680X M68K Mips PPC Sparc SystemZ TMS320C64x XCore
without_decoders := $(foreach name,$(unused_decoders),-Wl,--defsym=$(name)_global_init=0,--defsym=$(name)_option=0)
linked_libraries = $(call link_with,$(LIBRARIES) $(KERNEL_LIBRARIES) $(SERVER_LIBRARIES) fmt)
HOST_LIBS = $(if $(call archive_of,-lcapstone),$(without_decoders)) \
  -Wl,--start-group $(foreach word,$(linked_libraries),$(call archive_or_flag,$(word))) -Wl,--end-group
# A shared RE2 would load the shared C++ library in any case.
STATIC_CXX := $(and $(call archive_of,-lre2),$(call archive_of,-lstdc++),-static-libstdc++ -static-libgcc)
STATIC_LIBS = -Wl,--gc-sections -Wl,--start-group \
  $(call link_with,--static $(LIBRARIES) $(KERNEL_LIBRARIES) $(SERVER_LIBRARIES)) -Wl,--end-group

# clang and gcc mangle some of libfmt's names differently.
CLANG_FLAGS := -DFMT_HEADER_ONLY -fpch-instantiate-templates
GCC_FLAGS := -Wno-subobject-linkage -Wno-psabi # On private types in a unit, and on a change for ARM in gcc 7.
COMPILER_FLAGS := $(if $(IS_CLANG),$(CLANG_FLAGS),$(GCC_FLAGS))
LIBATOMIC := $(if $(filter arm,$(ARCHITECTURE)),-latomic) # For 64-bit atomics on ARMv6.
# Linkers for 32-bit ARM assume pages of 4 KB, and a 64-bit kernel may have 16 or 64.
ANY_PAGE_SIZE := -Wl,-z,max-page-size=0x10000

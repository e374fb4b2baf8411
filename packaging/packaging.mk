# Installing, tarballs and the Debian package. They all hold the tree that packaging/install lays out.

PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/.* version = "\(.*\)";/\1/p' trace/version.h)
DIST ?= $(BUILD)/dist
DIST_TRIPLES ?= $(foreach triple,x86_64-linux-gnu arm-linux-gnueabihf aarch64-linux-gnu,\
  $(if $(shell command -v $(triple)-g++),$(triple)))
MAN_PAGES := $(patsubst docs/man/%.md,$(BUILD)/man/%.1,$(wildcard docs/man/*.md))

.PHONY: man install uninstall dist tarball deb

man: $(MAN_PAGES)

$(BUILD)/man/%.1: docs/man/%.md scripts/man-page
	$(call step,MAN) scripts/man-page $< $(VERSION) >$@

# Not left to `sudo make install`, after which `make clean` could not remove them.
all: $(if $(shell command -v lowdown),man)

install: all
	@packaging/install $(TOOL) "$(DESTDIR)$(PREFIX)"

uninstall:
	@packaging/install --remove "$(DESTDIR)$(PREFIX)"

dist: $(DIST_TRIPLES:%=dist-%)

dist-%:
	@$(MAKE) tarball STATIC=1 DIST=$(DIST) \
	  $(if $(filter $(ARCHITECTURE)-%,$*),,CROSS_COMPILE=$*- CXX=$*-g++ BUILD=$(BUILD)/$*)

tarball: all man
	@STRIP="$(STRIP)" packaging/archive tar $(TOOL) $(VERSION) $(DEBIAN_ARCHITECTURE) $(DIST)

# The libraries that a package needs can only be looked up for the machine's own architecture.
DEB_TOOL := $(BUILD)/tracer$(if $(CROSS_COMPILE)$(STATIC),-static)
deb: all man $(DEB_TOOL)
	$(if $(filter %-static,$(DEB_TOOL)),,@scripts/install-packages deb)
	@STRIP="$(STRIP)" packaging/archive deb $(DEB_TOOL) $(VERSION) $(DEBIAN_ARCHITECTURE) $(DIST)

# Tests, fuzzers, benchmarks and lint. The host code is built up to three times:
#
#   $(BUILD)/host      as released
#   $(BUILD)/sanitize  with ASan and UBSan, unoptimised so that it compiles quickly
#   $(BUILD)/fuzz      with those and libFuzzer's coverage

CLANGXX ?= clang++
FUZZ_SECONDS ?= 60
FUZZERS ?= $(patsubst tests/fuzz/%_fuzzer.cpp,%,$(wildcard tests/fuzz/*_fuzzer.cpp))
SEEDS ?= 100
FIRST_SEED ?= 1

# Relocating the sanitizers' tables would take half of each command's start.
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-pie
SANITIZE_FLAGS = $(HOST_FLAGS) $(CLANG_FLAGS) $(LIBRARY_FLAGS) $(SANITIZERS) -D_GLIBCXX_ASSERTIONS -gline-tables-only
TEST_ENVIRONMENT := TRACER_BUILD=$(abspath $(BUILD)) PYTHONPATH=$(CURDIR)/tests
PYTEST = $(TEST_ENVIRONMENT) $(PYTHON) -m pytest -n $(JOBS) --dist loadgroup $(PYTEST_FLAGS)

library = $(call objects,$(1),$(filter-out cmds cmds/%,$(HOST_FOLDERS)))
unit_tests = $(BUILD)/$(1)/tests/unit/main.o $(call objects,$(1),tests/unit $(HOST_FOLDERS))

.PHONY: test boards brief-reviews sanitized test-programs test-unit test-e2e test-sanitized test-boards test-exhaustive
.PHONY: test-e2e-without-guests test-real-programs test-capstone5 test-debian13
.PHONY: random bench pictures fuzz lint

# Targets that install packages go on in a second make, which sees the new compilers.
test:
	@scripts/install-packages build arm test
	@$(MAKE) all board-arm-linux-gnueabihf $(BUILD)/inspect brief-reviews sanitized $(BUILD)/capstone5/decoder-tests
	@$(MAKE) -j1 --keep-going test-e2e test-sanitized test-capstone5 2>&1 | scripts/count-results

# A static tracer for the guests that the tests boot. At -O0, it would be too slow under emulation.
boards: board-arm-linux-gnueabihf board-aarch64-linux-gnu

board-%:
	@$(MAKE) CROSS_COMPILE=$*- CXX=$*-g++ BUILD=$(BUILD)/boards/$* STATIC=1 CXXFLAGS=-O1 \
	  RELAYS= RUNTIMES=$(firstword $(subst -, ,$*))

# A tracer beside a runtime that changes its mind about -D all the time: see libmcount/depth_review.h.
brief-reviews: $(TOOL)
	@$(MAKE) BUILD=$(BUILD)/$@ RUNTIME_DEFINES=-DTRACER_BRIEF_REVIEWS $(BUILD)/$@/lib/tracer/x86_64/libmcount.so
	@cp -f $(TOOL) $(BUILD)/$@

test-boards: all boards
	@$(PYTEST) --exhaustive tests/e2e/test_boards.py

test-exhaustive: all $(BUILD)/inspect brief-reviews boards
	@$(PYTEST) --exhaustive

sanitized: $(BUILD)/sanitize/unit-tests $(BUILD)/sanitize/tracer $(FUZZERS:%=$(BUILD)/sanitize/%_fuzzer)

test-programs: all $(BUILD)/inspect brief-reviews $(BUILD)/unit-tests sanitized

test-unit: $(BUILD)/unit-tests
	$<

test-capstone5: $(BUILD)/capstone5/decoder-tests
	$<

debian13_make = scripts/in-debian13 env CXXFLAGS='$(CXXFLAGS)' PYTEST_FLAGS='$(PYTEST_FLAGS)' make WERROR=1
test-debian13:
	@scripts/in-debian13 scripts/install-packages build arm test
	@$(debian13_make) all build/tracer-static build/inspect build/unit-tests
	@$(debian13_make) -j1 --keep-going test-unit test-e2e-without-guests

test-e2e: all board-arm-linux-gnueabihf $(BUILD)/inspect brief-reviews
	@$(PYTEST)

test-e2e-without-guests: all $(BUILD)/inspect brief-reviews
	@$(PYTEST) --ignore tests/e2e/test_boards.py --ignore tests/e2e/test_remote_board.py

test-real-programs:
	@scripts/install-packages build real-programs
	@$(MAKE) all
	@$(TEST_ENVIRONMENT) scripts/real-programs

test-sanitized: all $(BUILD)/inspect sanitized
	$(BUILD)/sanitize/unit-tests
	@$(PYTEST) --sanitized

random: all
	@$(TEST_ENVIRONMENT) $(PYTHON) -m generator --first $(FIRST_SEED) --count $(SEEDS) --jobs $(JOBS) \
	  $(RANDOM_FLAGS)

bench:
	@scripts/install-packages build arm bench
	@$(MAKE) all
	@$(TEST_ENVIRONMENT) $(PYTHON) -m bench $(BENCH_FLAGS) $(SECTIONS)

pictures:
	@scripts/install-packages build test pictures
	@$(MAKE) all
	@$(TEST_ENVIRONMENT) $(PYTHON) scripts/pictures.py

fuzz: $(FUZZERS:%=fuzz-%)

fuzz-%: $(BUILD)/fuzz/%_fuzzer all
	@$(TEST_ENVIRONMENT) scripts/fuzz $< -max_total_time=$(FUZZ_SECONDS)

lint:
	@scripts/install-packages build arm test lint
	@$(MAKE) all
	@$(TEST_ENVIRONMENT) scripts/lint

$(BUILD)/unit-tests: $(call unit_tests,host)
	$(call step,LINK) $(CXX) $(LDFLAGS) -o $@ $^ $(HOST_LIBS)

$(BUILD)/inspect: $(BUILD)/host/tests/tools/inspect.o $(call library,host)
	$(call step,LINK) $(CXX) $(LDFLAGS) -o $@ $^ $(HOST_LIBS)

# The folders that use Capstone are compiled again, and linked with the others as they are.
CAPSTONE_FOLDERS := $(sort $(patsubst %/,%,$(dir $(shell grep -rl '<capstone/' arch))))

$(BUILD)/capstone5/package: scripts/capstone5
	$(call step,FETCH) folder=$$(scripts/capstone5) && ln -sfn "$$folder" $@ && touch "$$folder"

$(BUILD)/capstone5/%/unit.o: $(BUILD)/units/%/unit.cpp | $(BUILD)/capstone5/package
	$(call step,CXX) $(compile_host) -O0 -I$(BUILD)/capstone5/package/usr/include -c -o $@ $<

$(BUILD)/capstone5/decoder-tests: $(BUILD)/host/tests/unit/main.o $(BUILD)/host/tests/unit/decoder_test.o \
    $(call objects,capstone5,$(CAPSTONE_FOLDERS)) \
    $(filter-out $(call objects,host,$(CAPSTONE_FOLDERS)),$(call library,host))
	$(call step,LINK) $(CXX) $(LDFLAGS) -o $@ $^ $(BUILD)/capstone5/package/libcapstone.a \
	  $(filter-out $(without_decoders) %/libcapstone.a -lcapstone,$(HOST_LIBS))

# Unoptimised, so that they compile quickly.
$(BUILD)/host/tests/%.o: private override CXXFLAGS += -O0

$(BUILD)/sanitize/precompiled.pch: packaging/precompiled.h
	$(call step,PCH) $(CLANGXX) $(SANITIZE_FLAGS) -x c++-header -o $@ $<

compile_sanitized = $(CLANGXX) $(SANITIZE_FLAGS) -include-pch $(BUILD)/sanitize/precompiled.pch

$(BUILD)/sanitize/%/unit.o: $(BUILD)/units/%/unit.cpp $(BUILD)/sanitize/precompiled.pch
	$(call step,CXX) $(compile_sanitized) -c -o $@ $<

$(BUILD)/sanitize/%.o: %.cpp $(BUILD)/sanitize/precompiled.pch
	$(call step,CXX) $(compile_sanitized) -c -o $@ $<

link_sanitized = $(call step,LINK) $(CLANGXX) -fuse-ld=lld -no-pie $(SANITIZERS) -o $@ $^ $(HOST_LIBS)

$(BUILD)/sanitize/unit-tests: $(call unit_tests,sanitize)
	$(link_sanitized)

# It looks for the runtimes beside itself.
$(BUILD)/sanitize/tracer: $(BUILD)/sanitize/cmds/main.o $(call objects,sanitize,$(HOST_FOLDERS))
	$(link_sanitized)
	@ln -sfn ../lib $(@D)/lib

# Without coverage these can't explore, but the tests run them on their seeds.
$(BUILD)/sanitize/%_fuzzer: $(BUILD)/sanitize/tests/fuzz/%_fuzzer.o $(call library,sanitize)
	$(link_sanitized) -fsanitize=fuzzer

compile_fuzzed = $(CLANGXX) $(SANITIZE_FLAGS) -O1 -fsanitize=fuzzer-no-link -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION

$(BUILD)/fuzz/%/unit.o: $(BUILD)/units/%/unit.cpp
	$(call step,CXX) $(compile_fuzzed) -c -o $@ $<

$(BUILD)/fuzz/%.o: %.cpp
	$(call step,CXX) $(compile_fuzzed) -c -o $@ $<

$(BUILD)/fuzz/%_fuzzer: $(BUILD)/fuzz/tests/fuzz/%_fuzzer.o $(call library,fuzz)
	$(link_sanitized) -fsanitize=fuzzer

BUILD ?= build
CXXFLAGS ?= -O2 -g1
WARNINGS := -Wall -Wextra
HOST_FLAGS := -std=c++20 -I. $(WARNINGS) -pthread -MMD -MP
HOST_LIBS := -ldw -lelf -lcapstone -liberty -lre2 -lfmt -lzstd -lxxhash -pthread

HOST_SOURCES := $(shell find cmds utils arch -name '*.cpp' -not -path '*/runtime/*')
HOST_OBJECTS := $(HOST_SOURCES:%.cpp=$(BUILD)/host/%.o)

.PHONY: all
all: $(BUILD)/tracer

$(BUILD)/tracer: $(HOST_OBJECTS)
	$(CXX) $(LDFLAGS) -o $@ $^ $(HOST_LIBS)

$(BUILD)/host/%.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) $(HOST_FLAGS) $(CPPFLAGS) $(CXXFLAGS) -c -o $@ $<

-include libmcount/runtime.mk
-include $(HOST_OBJECTS:.o=.d)

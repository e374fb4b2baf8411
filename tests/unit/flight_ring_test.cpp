#include "analysis/calls.h"
#include "recorder/control/flight_ring.h"
#include "tests/unit/fake_runtime.h"

#include <doctest/doctest.h>

namespace tracer::recorder {
namespace {

struct SmallFlightRing : test::FakeRecording {
  void call(trace::FunctionId function, std::string_view arguments = "") {
    ring.enter(function, time += 10, trace::Opening::called);
    if (!arguments.empty()) ring.attach(trace::format::arguments, time, arguments);
    ring.leave(time += 10, trace::Ending::returned);
  }

  /// Ends the trace, and reads it back.
  void read() {
    writer.finish({});
    analysis::TraceView view(trace::open_source_in_memory(bytes, "t"), {});
    analysis::walk_by_thread(view, *this);
  }

  void enter(const analysis::Call& /*call*/) {}
  void leave(const analysis::Call& call) { calls[call.function].push_back(call); }
  void arguments(const analysis::Call& call, std::string_view text) { texts[call.start] = text; }

  FunctionRegistry& functions = planner.functions();
  trace::FunctionId outer = functions.function(nullptr, 0x10);
  trace::FunctionId inner = functions.function(nullptr, 0x20);
  trace::FunctionId gap = functions.event(trace::PseudoKind::overwritten);
  FlightRing ring{writer, functions, writer.add_thread(1, 1, 0, ""), 1024};
  uint64_t time = 1000;
  std::map<trace::FunctionId, std::vector<analysis::Call>> calls;
  std::map<uint64_t, std::string> texts; ///< By the call's start.
};

TEST_CASE_FIXTURE(SmallFlightRing,
                  "a flight ring keeps the newest calls under their callers, and counts the rest") {
  ring.enter(outer, 500, trace::Opening::called);
  SUBCASE("one at a time") {
    for (int i = 0; i < 1000; i++) call(inner);
  }
  SUBCASE("as one run") {
    std::vector<trace::PlainEvent> events;
    for (int i = 0; i < 1000; i++) events.insert(events.end(), {{10, inner}, {10, trace::PlainEvent::exit}});
    ring.append({time, events, time + 20'000});
    time += 20'000;
  }
  ring.leave(time, trace::Ending::returned);
  CHECK(ring.bytes_held() == 1024);
  ring.write_snapshot();
  read();
  CHECK(calls[outer].at(0).start == 500);
  CHECK(calls[gap].size() == 1);
  REQUIRE(calls[inner].size() >= 60); // Of the 64 that fit.
  CHECK(calls[inner].size() + ring.take_overwritten_count() == 1000);
  CHECK(calls[inner].back().end == time);
  CHECK(calls[inner].front().depth == 1);
}

TEST_CASE_FIXTURE(SmallFlightRing,
                  "snapshots with nothing overwritten between them join up, also after a long pause") {
  ring.enter(outer, time, trace::Opening::called);
  ring.write_snapshot();
  time += uint64_t{5} << 32;
  call(inner);
  ring.leave(time, trace::Ending::unwound);
  ring.write_snapshot();
  read();
  CHECK(calls[gap].empty());
  REQUIRE(calls[outer].size() == 1);
  CHECK(calls[outer][0].duration() == time - 1000);
  CHECK(calls[outer][0].ending == trace::Ending::unwound);
}

TEST_CASE_FIXTURE(SmallFlightRing, "arguments in a flight ring stay with their own calls") {
  for (int i = 0; i < 300; i++) call(inner, fmt::format("entered at {}", time + 10));
  ring.write_snapshot();
  read();
  REQUIRE(texts.size() >= calls[inner].size() - 1); // The oldest may have lost them.
  REQUIRE(!texts.empty());
  for (const auto& [start, text] : texts) CHECK(text == fmt::format("entered at {}", start));
}

} // namespace
} // namespace tracer::recorder

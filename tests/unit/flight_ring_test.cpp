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
    ring.append(trace::PlainRun{time, events, time + 20'000});
    time += 20'000;
  }
  ring.leave(time, trace::Ending::returned);
  CHECK(ring.bytes_held() == 1024);
  ring.write_snapshot();
  read();
  CHECK(calls[outer].at(0).start == 500);
  REQUIRE(calls[gap].size() == 1);
  CHECK(calls[gap][0].start == 1010);
  CHECK(calls[gap][0].end == calls[inner].at(0).start - 10);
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

TEST_CASE_FIXTURE(SmallFlightRing, "each level of a flight ring keeps the time of its overwritten calls") {
  constexpr trace::PlainEvent leave{1, trace::PlainEvent::exit};
  std::vector<trace::PlainEvent> events;
  for (int level = 0; level < 3; level++) {
    events.push_back({7, outer});
    for (int i = 0; i < 200; i++) events.insert(events.end(), {{1, inner}, leave});
  }
  events.insert(events.end(), 3, leave);
  SUBCASE("one at a time") {
    for (const trace::PlainEvent event : events) event.send_to(ring, time += event.step);
  }
  SUBCASE("as one run") { ring.append(trace::PlainRun{time, events, time + 3 * 407 + 3}); }
  ring.write_snapshot();
  read();
  REQUIRE(calls[gap].size() == 3);
  for (uint32_t level = 0; level < 3; level++) {
    CHECK(calls[gap][level].depth == level + 1);
    CHECK(calls[gap][level].start == 1008 + level * 407);
  }
  CHECK(calls[gap][0].duration() == 399);
  CHECK(calls[gap][1].duration() == 399);
  CHECK(calls[outer].back().self_time() == 1 + 7 + 1);
}

TEST_CASE_FIXTURE(SmallFlightRing, "a call from an earlier snapshot gets the gap that was beneath it") {
  ring.enter(outer, time, trace::Opening::called);
  ring.write_snapshot();
  for (int i = 0; i < 10; i++) call(inner);
  ring.leave(time, trace::Ending::returned);
  for (int i = 0; i < 100; i++) call(inner);
  ring.write_snapshot();
  read();
  CHECK(calls[outer].at(0).self_time() == 10);
  CHECK(calls[gap].size() == 2);
}

TEST_CASE_FIXTURE(SmallFlightRing, "the runtime's gaps join those of the flight ring, and each other") {
  ring.enter(outer, time, trace::Opening::called);
  for (int i = 0; i < 100; i++) call(inner);
  for (int i = 0; i < 70; i++) call(gap);
  call(inner);
  call(gap);
  call(gap);
  ring.write_snapshot();
  read();
  REQUIRE(calls[gap].size() == 2);
  CHECK(calls[gap][0].duration() == 170 * 20 - 10);
  CHECK(calls[gap][1].duration() == 30);
  CHECK(ring.take_overwritten_count() == 100);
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

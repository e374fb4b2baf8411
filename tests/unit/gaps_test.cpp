// Waits for the recorder, and gaps, from a thread's output to the rows of a report.
#include "analysis/statistics.h"
#include "recorder/drain/thread_output.h"
#include "tests/unit/fake_runtime.h"
#include "tests/unit/scripted_trace.h"
#include "trace/file_index.h"
#include "utils/text.h"
#include "views/exports/exports.h"

#include <doctest/doctest.h>

namespace tracer::recorder {
namespace {

using trace::Opening;

/// `name total/self` for each row, by name.
std::string times_in(const std::string& bytes, const select::FilterOptions& filters = {},
                     analysis::Grouping grouping = analysis::Grouping::function) {
  analysis::ViewOptions options;
  options.filters = filters;
  analysis::TraceView view(trace::open_source_in_memory(bytes, "t"), options);
  std::vector<std::string> rows;
  for (const analysis::Row& row : gather_statistics(view, grouping, false))
    rows.push_back(fmt::format("{} {}/{}", row.name, row.total_time, row.self_time));
  std::ranges::sort(rows);
  return join(rows, ", ");
}

struct RecordedThread : test::FakeRecording {
  explicit RecordedThread(const select::FilterOptions& filters = {}, bool shows_events = true)
      : FakeRecording({}, filters),
        output({nullptr, selection, nullptr, writer, planner.functions(), planner.values().attachments(),
                waits, tracing, shows_events, std::nullopt},
               space, writer.add_thread(1, 1, 0, "thread")) {}

  trace::FunctionId function(uint64_t address, const char* name) {
    const trace::FunctionId id = planner.functions().function(nullptr, address);
    writer.write(trace::FunctionName{id, name});
    selection.add_function(id, {name});
    return id;
  }

  void enter(trace::FunctionId id, uint64_t time) { output.enter(id, time, Opening::called); }
  void leave(uint64_t time) { output.leave(time, trace::Ending::returned); }

  /// f lasts 1000 ns and g 500, of which it waits for 300.
  void call_with_wait() {
    enter(outer, 1000);
    enter(inner, 1100);
    output.begin_wait(1200);
    output.add(OffCpu{1250, 1450, false});
    output.end_wait(1500);
    output.end_wait(1550);
    leave(1600);
    leave(2000);
  }

  /// f lasts 1000 ns, and tracing is off for 300 of g's 500 and for 100 of its own.
  void call_with_gaps() {
    for (const uint64_t time : {1200, 1500, 1700, 1800}) tracing.set(time, !tracing.is_on(time));
    const trace::PlainEvent events[] = {{0, outer}, {100, inner}, {500, trace::PlainEvent::exit}};
    output.append(trace::PlainRun{1000, events, 1600});
    leave(2000);
  }

  const std::string& finish() {
    output.close();
    writer.finish({});
    return bytes;
  }

  /// As a reader finds the trace at `time`.
  const std::string& so_far(uint64_t time) {
    output.catch_up(time);
    output.flush();
    writer.write(trace::Heartbeat{time});
    writer.flush();
    return bytes;
  }

  AddressSpace space = planner.new_address_space();
  WaitTotals waits;
  select::TraceSwitch tracing{true};
  trace::FunctionId outer = function(0x10, "f");
  trace::FunctionId inner = function(0x20, "g");
  ThreadOutput output;
};

select::FilterOptions filters_of(void (*set)(select::FilterOptions&)) {
  select::FilterOptions filters;
  set(filters);
  return filters;
}

TEST_CASE_FIXTURE(RecordedThread, "a wait for the recorder is nobody's self time or sleep") {
  call_with_wait();
  CHECK(output.close() == 1);
  CHECK(waits.text() == "0.300 us in 1 wait");
  CHECK(times_in(finish()) == "f 1000/500, g 500/200, tracer:wait 300/300");
  CHECK(times_in(bytes, {}, analysis::Grouping::thread) == "thread 1000/700");
}

TEST_CASE_FIXTURE(RecordedThread, "any event ends a wait, or the gap after damaged records") {
  enter(outer, 1000);
  output.begin_wait(1100);
  enter(inner, 1200);
  output.lose_events(1200);
  output.add(OffCpu{1250, 1300, false});
  leave(1400);
  output.begin_wait(1500);
  output.leave(2000, trace::Ending::still_running);
  CHECK(times_in(finish()) == "calls were lost 200/200, f 1000/200, g 200/0, tracer:wait 600/600");
  CHECK(waits.time == 600);
}

TEST_CASE(
    "a wait that a filter hides is no self time, whether it is applied when recording or when reading") {
  const std::pair<select::FilterOptions, const char*> cases[] = {
      {filters_of([](auto& f) { f.events = false; }), "f 1000/500, g 500/200"},
      {filters_of([](auto& f) { f.depth = 1; }), "f 1000/700"},
      {filters_of([](auto& f) { f.depth = 2; }), "f 1000/500, g 500/200"},
      {filters_of([](auto& f) { f.functions = select::parse_rules("-N", "g", select::Actions::notrace); }),
       "f 1000/700"},
      {filters_of([](auto& f) { f.functions = select::parse_rules("-C", "f", select::Actions::caller); }),
       "f 1000/700"},
      {filters_of([](auto& f) { f.functions = select::parse_rules("-T", "g@time=1ms", 0); }), "f 1000/700"}};
  RecordedThread unfiltered;
  unfiltered.call_with_wait();
  unfiltered.finish();
  for (const auto& [filters, expected] : cases) {
    CHECK(times_in(unfiltered.bytes, filters) == expected);
    RecordedThread filtered(filters_for_recorder(filters), filters.events);
    filtered.call_with_wait();
    CHECK(times_in(filtered.finish()) == expected);
    CHECK(times_in(filtered.bytes, filters_of([](auto& f) { f.depth = 1; })) == "f 1000/700");
    CHECK(filtered.waits.time == 300);
  }
}

TEST_CASE_FIXTURE(RecordedThread, "folded stacks give a hidden wait to nobody") {
  call_with_wait();
  analysis::ViewOptions options;
  options.filters.events = false;
  analysis::TraceView view(trace::open_source_in_memory(finish(), "t"), options);
  std::string text;
  Output out(text);
  views::write_folded_stacks(view, out, 1);
  out.flush();
  CHECK(text == "f 500\nf;g 200\n");
}

TEST_CASE_FIXTURE(RecordedThread, "hidden time can't exceed its call's own") {
  trace::ChunkEncoder encoder(writer, 0);
  encoder.enter(outer, 1000);
  for (const char* text : {"18446744073709551615", "-1", "", "999999"})
    encoder.attach(trace::format::hidden_time, 1400, text);
  encoder.leave(2000);
  encoder.flush();
  CHECK(times_in(finish()) == "f 1000/600");
}

TEST_CASE("the time in which tracing was off is a gap beneath the innermost call that is shown") {
  const std::pair<select::FilterOptions, const char*> cases[] = {
      {{}, "f 1000/400, g 500/200, tracing was off 400/400"},
      {filters_of([](auto& f) { f.events = false; }), "f 1000/400, g 500/200"},
      {filters_of([](auto& f) { f.depth = 1; }), "f 1000/600"},
      {filters_of([](auto& f) { f.depth = 2; }), "f 1000/400, g 500/200, tracing was off 100/100"}};
  for (const auto& [filters, expected] : cases) {
    RecordedThread thread(filters_for_recorder(filters), filters.events);
    thread.call_with_gaps();
    CHECK(times_in(thread.finish()) == expected);
  }
}

TEST_CASE_FIXTURE(RecordedThread, "a sleep that starts while tracing is off counts from when it is on") {
  tracing.set(1100, false);
  tracing.set(1500, true);
  enter(outer, 1000);
  output.add(OffCpu{1200, 1300, false});
  output.add(OffCpu{1400, 1900, false});
  leave(2000);
  CHECK(times_in(finish()) == "f 1000/200, linux:schedule 400/400, tracing was off 400/400");
}

TEST_CASE_FIXTURE(RecordedThread, "an idle thread doesn't get a gap for each of another's switches") {
  enter(outer, 1000);
  for (uint64_t time = 1001; time <= 2000; time++) tracing.set(time, time % 2 == 0);
  leave(2000);
  CHECK(output.close() == 16);
}

TEST_CASE("what a trigger switches off when reading is a gap too") {
  test::ScriptedTrace trace;
  trace.thread("f( off +10 g +10 on +5 )");
  const auto filters =
      filters_of([](auto& f) { f.functions = select::parse_rules("-T", "off@trace_off;on@trace_on", 0); });
  CHECK(times_in(trace.finish(), filters) == "f 32000/7000, on 1000/1000, tracing was off 24000/24000");
}

TEST_CASE_FIXTURE(RecordedThread, "a trace that is being written has the gap that goes on") {
  enter(outer, 1000);
  tracing.set(1200, false);
  CHECK(times_in(so_far(5000)) == "f 4000/200, tracing was off 3800/3800");
  tracing.forget_before(5000);
  tracing.set(6000, true);
  CHECK(times_in(so_far(7000)) == "f 6000/1200, tracing was off 4800/4800");
  leave(8000);
  CHECK(output.close() == 1);
}

TEST_CASE("a trace that is being written has the sleep that goes on, once -t lets it through") {
  RecordedThread thread(filters_of([](auto& f) { f.min_duration = 1000; }));
  thread.enter(thread.outer, 1000);
  thread.output.begin(OffCpu{1500, 1600, false});
  CHECK(times_in(thread.so_far(1900)).empty());
  CHECK(times_in(thread.so_far(2100)) == "f 1100/1100");
  CHECK(times_in(thread.so_far(9000)) == "f 8000/500, linux:schedule 7500/7500");
  thread.output.add(OffCpu{1500, 9500, false});
  thread.leave(10'000);
  CHECK(thread.output.close() == 1);
  CHECK(times_in(thread.finish()) == "f 9000/1000, linux:schedule 8000/8000");
}

TEST_CASE("a damaged chunk leaves a gap at each level") {
  test::ScriptedTrace trace;
  const std::string bytes = trace.thread("f( a | +10 b g( +10 b | c ) | +10 d )").finish();
  const auto damaged = [&](size_t chunk) {
    std::string copy = bytes;
    copy[trace::index_file(*trace::memory_input(bytes), "t").chunks[0].at(chunk).body_offset] ^= 1;
    return copy;
  };
  CHECK(times_in(damaged(1)) ==
        "a 1000/1000, c 1000/1000, calls were lost 26000/26000, d 1000/1000, f 43000/13000, g 15000/1000");
  CHECK(times_in(damaged(3)) ==
        "a 1000/1000, b 2000/2000, c 1000/1000, calls were lost 13000/13000, f 43000/13000, g 15000/13000");
}

TEST_CASE("the gap marks of older traces, which have no duration, still read") {
  test::ScriptedTrace trace;
  trace::ChunkEncoder encoder = trace.new_thread();
  encoder.enter(trace.function("f"), 1000);
  encoder.enter(trace.function("earlier calls were overwritten"), 1500);
  encoder.leave(1500);
  encoder.leave(2000);
  encoder.flush();
  CHECK(times_in(trace.finish()) == "earlier calls were overwritten 0/0, f 1000/1000");
}

} // namespace
} // namespace tracer::recorder

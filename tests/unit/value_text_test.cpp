// Values that a trace holds as bytes, under sound and unsound descriptions, and what they cost.
#include "abi/session.h"
#include "analysis/statistics.h"
#include "recorder/control/cost_meter.h"
#include "tests/unit/scripted_trace.h"
#include "trace/value_layout_writer.h"
#include "trace/value_text.h"

#include <doctest/doctest.h>

#include <ostream>

namespace tracer::test {
namespace {

using namespace std::string_literals;
using values::Type;

const Type& one_byte = values::scalar_type(Type::unsigned_integer, 1);

/// Of a value in the first register. `attachment` starts with the layout's id, which is zero.
std::string value_text(const Type& type, const std::string& attachment = "\0\7\11\0\0\0\0\0\0"s) {
  values::Value value{&type};
  value.put(0, {values::Place::general}, 8);
  ScriptedTrace trace;
  trace::ValueLayoutWriter(trace.writer())
      .id_of({8, {{abi::Source::general_registers, 8, 0, 0, 0}}, {value}});
  const analysis::TraceView view = view_of(trace);
  return std::string(trace::ValueText(view.catalog()).of({trace::format::argument_bytes, attachment}));
}

TEST_CASE("a value is read by the trace's own description") {
  const Type pair{.kind = Type::record, .size = 2, .members = {{"x", &one_byte}, {"y", &one_byte, 1}}};
  CHECK(value_text(pair) == "{x: 7, y: 9}");
  CHECK(value_text(pair, "\0\7"s) == "{x: 7, y: ?}");
  CHECK(value_text(pair, "\1\7\11"s) == "?");
  CHECK(value_text(pair, "\x80") == "?");
}

TEST_CASE("a function pointer has the name that its attachment gives") {
  const Type& pointer = values::scalar_type(Type::function_pointer, 8);
  CHECK(value_text(pointer, "\0\7\0\0\0\0\0\0\0\6\1f\7\1g"s) == "&g");
  CHECK(value_text(pointer, "\0\7\0\0\0\0\0\0\0\6\1f"s) == "0x7");
}

TEST_CASE("a type that makes no sense reads as unavailable") {
  const Type types[] = {{.kind = Type::signed_integer, .size = 0},
                        {.kind = Type::signed_integer, .size = 9},
                        {.kind = Type::enumeration, .size = 4},
                        {.kind = Type::string_reference, .size = 8, .element = &one_byte},
                        {.kind = Type::record, .size = 2, .members = {{"x", &one_byte, UINT32_MAX}}},
                        {.kind = Type::record, .size = 8, .string = values::CountedString{UINT32_MAX, 0}},
                        {.kind = Type::Kind{200}, .size = 8}};
  for (const Type& type : types) CHECK(value_text(type) == "?");
}

TEST_CASE("types that double at each level can't take for ever to print") {
  std::deque<Type> levels{one_byte};
  while (levels.size() < 23)
    levels.push_back(
        {.kind = Type::overlay, .size = 1, .members = {{"", &levels.back()}, {"", &levels.back()}}});
  CHECK(value_text(levels[2]) == "{{7, 7}, {7, 7}}");
  CHECK(value_text(levels[21]).size() == 65536);
  CHECK(value_text(levels[22]) == "?");
}

/// `main` calls `f` 100 times, with 4 bytes from a register and a result of 2 from memory. Steps take 1 us.
std::vector<analysis::Row> rows_with_values(bool compensate) {
  ScriptedTrace trace;
  trace.writer().write(trace::CallCost{.inside_ps = 10'000,
                                       .outside_ps = 20'000,
                                       .arguments_inside_ps = 1000,
                                       .arguments_outside_ps = 2000,
                                       .result_inside_ps = 4000,
                                       .result_outside_ps = 8000,
                                       .memory_ps = 100'000,
                                       .byte_ps = 50'000});
  trace::ValueLayoutWriter layouts(trace.writer());
  layouts.id_of({8, {{abi::Source::general_registers, 4, 0, 0, 0}}});
  layouts.id_of({8, {{abi::Source::stack, 1, 0, 0, 0}}});
  trace::ChunkEncoder thread = trace.new_thread();
  uint64_t time = 0;
  thread.enter(trace.function("main"), time);
  for (int i = 0; i < 100; i++) {
    thread.enter(trace.function("f"), time += 1000);
    thread.attach(trace::format::argument_bytes, time, "\0four"s);
    thread.attach(trace::format::result_bytes, time += 1000, "\1\1x");
    thread.leave(time);
  }
  thread.leave(time + 1000);
  thread.flush();
  analysis::ViewOptions options;
  options.compensate = compensate;
  analysis::TraceView view = view_of(trace, options);
  return gather_statistics(view, analysis::Grouping::function, false);
}

TEST_CASE("overhead and compensation count what values cost") {
  constexpr uint64_t inside = 10 + 1 + 4 + 100 + 2 * 50;
  constexpr uint64_t outside = 20 + 2 + 8 + 4 * 50;
  const auto raw = rows_with_values(false);
  const auto compensated = rows_with_values(true);
  CHECK(raw[0].overhead == 10 + 100 * (inside + outside));
  CHECK(raw[1].overhead == 100 * inside);
  CHECK(compensated[0].total_time == raw[0].total_time - raw[0].overhead.value_or(0));
  CHECK(compensated[1].total_time == raw[1].total_time - raw[1].overhead.value_or(0));
}

TEST_CASE("the probes tell the parts of the values' cost apart") {
  recorder::CostMeter meter;
  recorder::MeanCost mean;
  uint64_t time = 0;
  using Size = std::optional<size_t>;
  const auto series = [&](uint32_t calls, Size arguments, Size result, uint64_t inside, uint64_t outside) {
    for (uint32_t i = 0; i < calls; i++) {
      meter.take(true, arguments, time += outside + arguments.value_or(0));
      if (const auto sample = meter.take(false, result, time += inside + result.value_or(0)))
        mean.add(*sample);
    }
  };
  series(abi::value_probe_calls, 8, {}, 10 + 3, 20 + 5);
  series(abi::value_probe_calls, 0, 8, 10 + 7, 20 + 2);
  for (const uint32_t size : {abi::short_string_probe_size, abi::long_string_probe_size})
    series(abi::value_probe_calls, 8 + size, {}, 10 + 3, 20 + 5 + 30);
  CHECK(!mean.get());
  series(abi::probe_calls, {}, {}, 10, 20);
  const trace::CallCost cost = mean.get().value_or(trace::CallCost{});
  CHECK(std::vector{cost.inside_ps, cost.outside_ps, cost.arguments_inside_ps, cost.arguments_outside_ps,
                    cost.result_inside_ps, cost.result_outside_ps, cost.memory_ps, cost.byte_ps} ==
        std::vector<uint32_t>{10'000, 20'000, 3000, 5000, 7000, 2000, 30'000, 1000});
}

} // namespace
} // namespace tracer::test

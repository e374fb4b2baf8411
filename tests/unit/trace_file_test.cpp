#include "analysis/statistics.h"
#include "tests/unit/scripted_trace.h"
#include "trace/decoding.h"
#include "utils/error.h"

#include <doctest/doctest.h>

#include <random>

namespace tracer::trace {
namespace {

using test::ScriptedTrace;
using Fields = std::tuple<uint64_t, FunctionId, Event::Kind, uint8_t>;
using Events = std::vector<Fields>;

Fields fields_of(const Event& event) {
  return {event.time, event.kind == Event::Kind::entry ? event.function : 0, event.kind, event.how};
}

Events drain(EventReader& reader) {
  Events all;
  for (auto events = reader.next(); !events.empty(); events = reader.next())
    for (const Event& event : events) all.push_back(fields_of(event));
  return all;
}

bool is_nested(const Events& events) {
  int64_t depth = 0;
  uint64_t latest = 0;
  for (const auto& [time, function, kind, how] : events) {
    depth += (kind == Event::Kind::entry) - (kind == Event::Kind::exit);
    if (depth < 0 || time < latest) return false;
    latest = time;
  }
  return depth == 0;
}

/// Mostly quick plain calls, with every rarer kind of event and step among them.
struct RandomTrace {
  RandomTrace(unsigned seed, size_t count, FunctionId functions, unsigned events_per_flush) {
    std::mt19937 random(seed);
    ScriptedTrace trace;
    for (FunctionId id = 0; id < functions; ++id) trace.writer().add_function(0, id);
    ChunkEncoder encoder = trace.new_thread();
    for (uint64_t time = 0; events.size() < count || !encoder.open_calls().empty();) {
      time += random() % (random() % 500 == 0 ? 100'000 : 300);
      const bool is_rare = random() % 50 == 0;
      if (encoder.open_calls().empty() || (events.size() < count && random() % 2 == 0)) {
        const Event event =
            Event::entry(random() % functions, time, static_cast<Opening>(is_rare * random() % 4));
        encoder.enter(event.function, time, event.opening());
        events.push_back(fields_of(event));
      } else {
        const Event event = Event::exit(time, static_cast<Ending>(is_rare * random() % 5));
        encoder.leave(time, event.ending());
        events.push_back(fields_of(event));
      }
      if (is_rare) encoder.attach(77, time, "from a later release");
      if (random() % events_per_flush == 0) encoder.flush();
    }
    encoder.flush();
    bytes = trace.finish();
  }

  std::string bytes;
  Events events;
};

TEST_CASE("events come back as they were written, across full chunks and with long function ids") {
  const RandomTrace trace(1, 150'000, 70'000, 100'000);
  const auto source = open_source_in_memory(trace.bytes, "t");
  CHECK((drain(*source->read_thread(0, {})) == trace.events));
  CHECK(source->problems().empty());
}

TEST_CASE("values come back as they were written, whether in runs or one by one") {
  constexpr size_t count = 100'000;
  std::mt19937 random(1); // NOLINT(cert-msc*): the same cases in each run.
  std::string pool(format::max_attachment_size + 256, '\0');
  for (char& byte : pool) byte = static_cast<char>(random() % 4 * 85); // Differences then carry and overflow.
  std::vector<PlainEvent> events;
  for (size_t depth = 0; events.size() < count || depth > 0;) {
    const bool enters = depth == 0 || (events.size() < count && random() % 2 == 0);
    events.push_back({static_cast<uint32_t>(random() % 260), enters ? 0 : PlainEvent::exit});
    depth += enters ? 1 : -1;
  }
  std::vector<ValueRun::Values> values;
  std::vector<std::string_view> written;
  for (const PlainEvent& event : events) {
    if (random() % 4 == 0) continue;
    const size_t size = random() % (random() % 2000 == 0 ? format::max_attachment_size : 40);
    values.push_back({&event, &pool[random() % 200], size});
    written.emplace_back(values.back().bytes, size);
  }

  for (const size_t run_length : {1, 700}) {
    ScriptedTrace trace;
    trace.function("f");
    ChunkEncoder encoder = trace.new_thread();
    ValueRun rest{{}, values};
    Events expected;
    uint64_t time = 0;
    for (std::span<const PlainEvent> left = events; !left.empty();) {
      PlainRun run{time, left.first(std::min(run_length, left.size())), 0};
      for (const PlainEvent event : run.events) {
        run.end = time += event.step;
        expected.push_back(fields_of(event.subject ? Event::exit(time) : Event::entry(0, time)));
      }
      encoder.append(rest.take(run));
      left = left.subspan(run.events.size());
    }
    encoder.flush();

    const std::string bytes = trace.finish();
    const auto source = open_source_in_memory(bytes, "t");
    const auto reader = source->read_thread(0, {});
    Events calls;
    std::vector<std::string> read;
    for (auto batch = reader->next(); !batch.empty(); batch = reader->next())
      for (const Event& event : batch)
        if (event.kind == Event::Kind::entry || event.kind == Event::Kind::exit)
          calls.push_back(fields_of(event));
        else
          read.emplace_back(reader->bytes(event));
    CHECK((calls == expected));
    CHECK(std::ranges::equal(read, written));
  }
}

TEST_CASE("compressing in the background writes the same bytes") {
  std::string script = "main(";
  for (int chunk = 0; chunk < 200; ++chunk) script += fmt::format(" a( f{} <x ) |", chunk / 20);
  ScriptedTrace threaded;
  threaded.writer().compress_in_background([&] { threaded.thread(script); });
  CHECK(threaded.writer().calls_written() == 401);
  CHECK((threaded.finish() == ScriptedTrace().thread(script).finish()));
}

TEST_CASE("compressing in the background passes on the sink's failure") {
  size_t writes = 0;
  Writer writer([&](std::string_view) {
    if (++writes > 1) fail("no room");
  });
  ChunkEncoder encoder(writer, 0);
  encoder.enter(0, 1);
  CHECK_THROWS_WITH(writer.compress_in_background([&] { encoder.flush(); }), "no room");
}

TEST_CASE("columns unpack to what was packed, and recurring calls shrink") {
  std::mt19937 random(4);
  ColumnPacker packer;
  const auto packed_size = [&](const std::string& bytes, ColumnPacker::Method method) {
    std::string column;
    packer.put_column(column, bytes, method);
    ByteReader in(as_bytes(column));
    CHECK((get_column(in, bytes.size()) == bytes));
    return column.size();
  };
  for (int round = 0; round < 60; ++round) {
    const size_t size = round % 4 == 0 ? 2 * format::max_chunk_events : 2 * (random() % 3000);
    const unsigned alphabet = 1 + random() % (round % 2 == 0 ? 3 : 256);
    std::string bytes;
    while (bytes.size() < size) {
      bytes += {static_cast<char>(random() % alphabet), static_cast<char>(random() % alphabet / 64)};
      if (random() % 8 == 0) bytes += bytes.substr(random() % bytes.size() / 2 * 2, random() % 100 * 2);
    }
    bytes.resize(size);
    packed_size(bytes, ColumnPacker::Method::calls);
    packed_size(bytes + bytes + bytes, ColumnPacker::Method::entropy);
  }
  const std::string call("\x10\0", 2);
  const std::string leave(2, '\0');
  std::string smaller = call + leave;
  std::string fibonacci = smaller;
  while (fibonacci.size() < 60'000) smaller = std::exchange(fibonacci, call + fibonacci + smaller + leave);
  CHECK(packed_size(fibonacci, ColumnPacker::Method::calls) < fibonacci.size() / 100);
}

TEST_CASE("stepping over chunks changes no result") {
  ScriptedTrace trace;
  trace.thread("main( a b | a( b b | b +40 b | b ) a | c( | +90 ) | a a | b( +30 ) a | a )");
  const std::string bytes = trace.finish();
  const auto source = open_source_in_memory(bytes, "t");
  REQUIRE(drain(*source->read_thread(0, {.shorter_than = 20'000})).size() <
          drain(*source->read_thread(0, {})).size());

  for (const char* range : {"0us~", "7us~50us", "60us~", "~155us", "100us~101us"}) {
    for (const uint64_t min_duration : {0, 1000, 1001, 20'000, 31'001}) {
      analysis::ViewOptions options;
      options.range = analysis::TimeRange::parse(range);
      options.filters.min_duration = min_duration;
      analysis::TraceView stepping(open_source_in_memory(bytes, "t"), options);
      options.filters.functions = select::parse_rules("-T", "no_such_function@trace", 0);
      analysis::TraceView decoding(open_source_in_memory(bytes, "t"), options);
      CHECK_MESSAGE((drain(*stepping.read(0)) == drain(*decoding.read(0))), range, " ", min_duration);
    }
  }
}

TEST_CASE("any prefix of a file is a trace that says it is cut short") {
  const RandomTrace trace(2, 120, 5, 30);
  for (size_t size = format::file_header_size; size < trace.bytes.size(); ++size) {
    const auto source = open_source_in_memory(trace.bytes.substr(0, size), "t");
    REQUIRE(source->problems().size() == 1);
    CHECK(source->problems()[0].find("truncated") != std::string::npos);
    if (source->catalog().threads.empty()) continue;
    const Events events = drain(*source->read_thread(0, {}));
    CHECK(is_nested(events));
    const auto invented = std::ranges::mismatch(events, trace.events).in1;
    CHECK(std::all_of(invented, events.end(), [](const Fields& event) {
      return event == fields_of(Event::exit(std::get<0>(event), Ending::still_running));
    }));
  }
}

TEST_CASE("a change to any byte is noticed, and the rest is still read") {
  const RandomTrace trace(3, 120, 5, 20);
  for (size_t offset = 0; offset < trace.bytes.size(); ++offset) {
    std::string bytes = trace.bytes;
    bytes[offset] ^= 0x10;
    const auto source = open_source_in_memory(bytes, "t");
    const Events events = drain(*source->read_thread(0, {}));
    CHECK_MESSAGE(!source->problems().empty(), offset);
    CHECK(is_nested(events));
    CHECK(events.size() > trace.events.size() / 3);
  }
}

TEST_CASE("a newer format is refused by its version, and other files as no trace") {
  CHECK_THROWS_WITH_AS(open_source_in_memory(file_header(7), "new.data"),
                       doctest::Contains("new.data has trace format version 7"), Error);
  CHECK_THROWS_WITH_AS(open_source_in_memory("#!/bin/sh\necho hello, world\n", "run.sh"),
                       doctest::Contains("run.sh is not a trace"), Error);
}

TEST_CASE("a million frames of recursion count once") {
  constexpr uint64_t depth = 1'000'000;
  ScriptedTrace trace;
  const FunctionId function = trace.function("f");
  ChunkEncoder encoder = trace.new_thread();
  for (uint64_t time = 0; time < depth; ++time) encoder.enter(function, time);
  for (uint64_t time = depth; time < 2 * depth; ++time) encoder.leave(time);
  encoder.flush();
  analysis::TraceView view(open_source_in_memory(trace.finish(), "t"), {});
  const auto rows = gather_statistics(view, analysis::Grouping::function, false);
  REQUIRE(rows.size() == 1);
  CHECK(rows[0].calls == depth);
  CHECK(rows[0].total_time == 2 * depth - 1);
  CHECK(rows[0].self_time == rows[0].total_time);
}

TEST_CASE("pseudo functions keep the names of format version 1") {
  CHECK(pseudo_kind_named("linux:schedule") == PseudoKind::schedule);
  CHECK(pseudo_kind_named("linux:schedule (pre-empted)") == PseudoKind::preempted);
  CHECK(pseudo_kind_named("mark") == PseudoKind::mark);
  CHECK(pseudo_kind_named("counter:mark") == PseudoKind::counter);
  CHECK(pseudo_kind_named("earlier calls were overwritten") == PseudoKind::overwritten);
  CHECK(pseudo_kind_named("marker") == PseudoKind::unknown);
  CHECK(pseudo_kind_named("") == PseudoKind::unknown);
}

} // namespace
} // namespace tracer::trace

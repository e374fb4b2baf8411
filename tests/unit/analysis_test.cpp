#include "analysis/caveats.h"
#include "analysis/diff.h"
#include "analysis/slowest.h"
#include "tests/unit/scripted_trace.h"
#include "views/text/replay.h"
#include "views/text/report.h"

#include <doctest/doctest.h>

#include <random>

namespace tracer::analysis {
namespace {

using test::ScriptedTrace;

/// With no columns, and `|` for a line's end.
std::string replayed(ScriptedTrace& trace, const ViewOptions& options = {}, bool fold = false,
                     size_t slowest = 0) {
  TraceView view = view_of(trace, options);
  views::ReplayStyle style;
  style.tree.fields.emplace();
  style.tree.comments = false;
  style.fold = fold;
  std::string text;
  Output out(text);
  if (slowest > 0)
    print_excerpts(view, find_slowest_calls(view, view.find_functions("", "f"), slowest), style, out, false);
  else
    print_replay(view, style, out, false);
  out.flush();
  std::ranges::replace(text, '\n', '|');
  return text;
}

TEST_CASE("threads are interleaved in time order") {
  CHECK(replayed(ScriptedTrace().thread("a( +10 b linux:schedule( +10 ) )").thread("+4 c +12 d")) ==
        "a() {|c();|  b();|  /* linux:sched-out */|d();|  /* linux:sched-in */|}|");
}

TEST_CASE("a trigger in one thread switches tracing in the others") {
  ViewOptions options;
  options.filters.functions = select::parse_rules("-T", "off@trace_off;on@trace_on", 0);
  CHECK(replayed(ScriptedTrace().thread("a +10 b +10 c").thread("+5 off +10 on"), options) ==
        "a();|/* tracing was off: start */|on() {|/* tracing was off: end */|}|c();|");
}

TEST_CASE("values stay with their calls through chunk edges and filters") {
  const std::string script = "main( | <1 a( <2 >3 ) b( <4 c( <5 +9 >6 | ) a( <7 ) ) >8 )";
  CHECK(replayed(ScriptedTrace().thread(script)) ==
        "main(1) {|  a(2) = 3;|  b(4) {|    c(5) = 6;|    a(7);|  }|} = 8;|");
  ViewOptions options;
  options.filters.min_duration = 5000;
  options.filters.functions = select::parse_rules("-H", "b", select::Actions::hide);
  CHECK(replayed(ScriptedTrace().thread(script), options) == "main(1) {|  c(5) = 6;|} = 8;|");
  options.filters.values = false;
  CHECK(replayed(ScriptedTrace().thread(script), options) == "main() {|  c();|}|");
}

TEST_CASE("only identical neighbours fold") {
  CHECK(replayed(ScriptedTrace().thread("a( b b ) a( b b ) a( b ) c a( b )"), {}, true) ==
        "a() { /* 2 times */|  b(); /* 2 times */|}|a() {|  b();|}|c();|a() {|  b();|}|");
}

TEST_CASE("folding goes on after more steps than it can hold") {
  std::string script = "main(";
  for (int i = 0; i < 35'000; ++i) script += " a b";
  const std::string text = replayed(ScriptedTrace().thread(script + " c c c )"), {}, true);
  CHECK(std::ranges::count(text, '|') == 70'003);
  CHECK(text.ends_with("  b();|  c(); /* 3 times */|}|"));
}

TEST_CASE("the slowest calls come with their callers and callees alone") {
  CHECK(
      replayed(ScriptedTrace().thread("main( <1 f x a( x f( <2 y +5 ) x ) | f( +20 ) )"), {}, false, 2) ==
      "# 1. f: 21.000 us, from 20.000 us into the trace|main(1) {|  f();|}||"
      "# 2. f: 8.000 us, from 8.000 us into the trace|main(1) {|  a() {|    f(2) {|      y();|    }|  }|}|");
}

TEST_CASE("very deep lines say their depth") {
  TraceView view = view_of(ScriptedTrace().thread("f"));
  std::string text;
  Output out(text);
  const views::TreeStyle style{.fields = std::vector<views::ReplayField>()};
  views::TreePrinter printer(view, style, out, false);
  printer.enter({.depth = 500'000});
  printer.leave({.depth = 500'000});
  out.flush();
  CHECK(text == "[depth 500000] f();\n");
}

TEST_CASE("mutual recursion and time off the CPU count once") {
  TraceView view = view_of(ScriptedTrace().thread("a( b( a( linux:schedule( +99 ) ) ) ) b"));
  auto rows = gather_statistics(view, Grouping::function, false);
  sort_rows(rows, {nullptr});
  REQUIRE(rows.size() == 3);
  CHECK(rows[0].calls == 2);
  CHECK(rows[0].total_time == 106'000);
  CHECK(rows[0].self_time == 4000);
  CHECK(rows[0].off_cpu_time == 100'000);
  CHECK(rows[1].total_time == 105'000);
  CHECK(rows[1].off_cpu_time == 100'000);
  CHECK(rows[1].total.min == 1000);
}

/// `main` calls `f` 100 times, and then sleeps for 100 us. Every other step is a microsecond.
std::vector<Row> rows_with_cost(trace::CallCost cost, bool compensate) {
  ScriptedTrace trace;
  trace.writer().write(cost);
  std::string script = "main(";
  for (int i = 0; i < 100; ++i) script += " f";
  ViewOptions options;
  options.compensate = compensate;
  TraceView view = view_of(trace.thread(script + " linux:schedule( +99 ) )"), options);
  return gather_statistics(view, Grouping::function, false);
}

TEST_CASE("compensation subtracts what the report calls overhead") {
  const auto raw = rows_with_cost({.inside_ps = 600'500, .outside_ps = 100'000}, false);
  const auto compensated = rows_with_cost({.inside_ps = 600'500, .outside_ps = 100'000}, true);
  REQUIRE(compensated.size() == 3);
  CHECK(raw[0].total_time == 302'000);
  CHECK(raw[0].overhead == 70'650);
  CHECK(compensated[0].total_time == 302'000 - 70'650);
  CHECK(raw[1].overhead == 60'050);
  CHECK(compensated[1].total_time == doctest::Approx(100'000 - 60'050).epsilon(0.003));
  CHECK(compensated[2].total_time == 100'000);
  CHECK(overhead_notice(raw).ends_with("subtracts: f"));
  CHECK(overhead_notice(compensated).empty());
}

TEST_CASE("a cost that is too high leaves no negative time") {
  const auto rows = rows_with_cost({.inside_ps = 1'500'000, .outside_ps = 1'500'000}, true);
  CHECK(rows[1].total_time == 0);
  CHECK(rows[0].total_time >= rows[2].total_time);
  CHECK(rows[0].total_time <= 102'000);
}

TEST_CASE("percentiles are within a 64th") {
  std::mt19937_64 random(1);
  for (int bits = 1; bits < 63; ++bits) {
    Histogram histogram;
    std::vector<uint64_t> values(1000);
    for (uint64_t& value : values) histogram.add(value = random() >> (64 - bits) >> (random() % 8));
    std::ranges::sort(values);
    for (const unsigned percent : {50, 90, 99}) {
      const uint64_t exact = values[10 * percent - 1];
      const uint64_t found = histogram.percentile(percent);
      CHECK(std::max(found, exact) - std::min(found, exact) <= exact / 64);
    }
  }
}

TEST_CASE("a comparison ignores Rust's hashes in whole names") {
  ViewOptions options;
  options.naming = {.demangle = binary::Demangle::full, .across_builds = true};
  TraceView before = view_of(ScriptedTrace().thread("_ZN3app1f17h0123456789abcdefE"), options);
  TraceView after = view_of(ScriptedTrace().thread("_ZN3app1f17hfedcba9876543210E( +2 )"), options);
  const auto base = gather_statistics(before, Grouping::function, false);
  const auto other = gather_statistics(after, Grouping::function, false);
  const auto pairs = pair_rows(base, other, {}, {});
  REQUIRE(pairs.size() == 1);
  CHECK(pairs[0].change(*metrics_for(Grouping::function).front()).percent() == 200);
}

TEST_CASE("a hostile name stays text in every format") {
  ScriptedTrace trace;
  trace.thread("=a,\"b\"\033[2J\xff");
  TraceView view = view_of(trace);
  const auto rows = gather_statistics(view, Grouping::function, false);
  const auto shown_as = [&](views::TableFormat format) {
    std::string text;
    Output out(text);
    print_report(rows, views::ReportStyle{.format = format, .metrics = {}}, out, false);
    out.flush();
    return text;
  };
  CHECK(shown_as(views::TableFormat::text).ends_with("  =a,\"b\"\\x1b[2J\\xff\n"));
  CHECK(shown_as(views::TableFormat::csv) == "name\n\"'=a,\"\"b\"\"\\x1b[2J\\xff\"\n");
  CHECK(shown_as(views::TableFormat::json) == "[\n{\"name\": \"=a,\\\"b\\\"\\u001b[2J\\ufffd\"}\n]\n");
  CHECK(replayed(ScriptedTrace().thread("\033[2J( <\033c >\a )")) == "\\x1b[2J(\\x1bc) = \\x07;|");
}

} // namespace
} // namespace tracer::analysis

#include "analysis/statistics.h"
#include "tests/unit/scripted_trace.h"
#include "trace/splitter.h"
#include "utils/error.h"

#include <doctest/doctest.h>

namespace tracer::trace {
namespace {

/// A few bytes at a time, as over a link.
std::vector<std::string> split_trace(std::string_view whole, const SplitLimits& limits) {
  std::vector<std::string> parts(1);
  Splitter splitter(
      limits, [&](std::string_view bytes) { parts.back() += bytes; }, [&] { parts.emplace_back(); });
  for (size_t at = 0; at < whole.size(); at += 7) splitter.write(whole.substr(at, 7));
  return parts;
}

using SelfTimes = std::map<std::string, uint64_t>;

SelfTimes sum_self_times(const std::vector<std::string>& traces) {
  SelfTimes sums;
  for (const std::string& bytes : traces) {
    analysis::TraceView view(open_source_in_memory(bytes, "t"), {});
    for (const analysis::Row& row : gather_statistics(view, analysis::Grouping::function, false))
      sums[row.name] += row.self_time;
    CHECK(view.problems().empty());
  }
  return sums;
}

TEST_CASE("the parts of a trace open alone, and their times add up") {
  std::string deep;
  for (size_t level = 0; level < 2 * format::listed_callers; level++)
    deep = "r( " + deep + (level ? " )" : "| +5 x | )");
  const std::string whole = test::ScriptedTrace()
                                .thread("main( a( <1 +3 | b +9 | >2 ) " + deep + " +4 )")
                                .thread("worker( +7 | c( | +2 ) )")
                                .finish();
  const auto parts = split_trace(whole, {.size = 1});
  CHECK(parts.size() == 8);
  CHECK(sum_self_times(parts) == sum_self_times({whole}));
  CHECK(split_trace(whole, {.size = 1 << 20}).size() == 1);
  CHECK_THROWS_AS(split_trace(whole + std::string(2000, 'x'), {.size = 1}), Error);
}

TEST_CASE("a cut by time gives a sleeping thread its share of each part") {
  test::ScriptedTrace trace;
  trace.writer().write(Session{});
  ChunkEncoder sleeper = trace.new_thread();
  ChunkEncoder worker = trace.new_thread();
  sleeper.enter(trace.function("sleep"), 0);
  sleeper.flush();
  for (uint64_t time = 50; time <= 600; time += 50) {
    if (time <= 200 || time > 550) { // In between nothing happens, which makes no part.
      worker.enter(trace.function("work"), time - 20);
      worker.leave(time - 10);
      worker.flush();
    }
    trace.writer().write(Heartbeat{time});
    trace.writer().flush();
  }
  sleeper.leave(630);
  sleeper.flush();
  const auto parts = split_trace(trace.finish(), {.time = 100});
  REQUIRE(parts.size() == 4);
  CHECK(sum_self_times({parts[1]}) == SelfTimes{{"sleep", 100}, {"work", 20}});
  CHECK(sum_self_times({parts[2]}) == SelfTimes{{"sleep", 400}, {"work", 10}});
  CHECK(sum_self_times(parts) == SelfTimes{{"sleep", 630}, {"work", 50}});
}

} // namespace
} // namespace tracer::trace

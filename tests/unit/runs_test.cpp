#include "analysis/periods.h"
#include "analysis/runs/verdict.h"
#include "tests/unit/scripted_trace.h"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <random>

namespace tracer::analysis {
namespace {

using test::ScriptedTrace;
using Places = std::vector<std::string>;

/// Seven runs of the script, in which each `~N` waits for N, give or take `noise` of it.
TraceView runs_of(const std::string& script, double noise, const ViewOptions& options) {
  ScriptedTrace trace;
  for (int run = -3; run <= 3; run++) {
    std::istringstream words(script);
    std::string noisy;
    for (std::string word; words >> word;)
      noisy += word[0] == '~' ? fmt::format("+{:.0f} ", std::stod(word.substr(1)) * (1 + noise * run / 3))
                              : word + ' ';
    trace.writer().write(trace::Session{});
    trace.thread(noisy);
  }
  return view_of(trace, options);
}

Verdict judge_scripts(const std::string& base, const std::string& other, double noise = 0.02,
                      const ViewOptions& options = {}, Tolerance tolerance = {.percent = 10}) {
  TraceView before = runs_of(base, noise, options);
  TraceView after = runs_of(other, noise, options);
  return judge_paths(before, after, tolerance, false);
}

Places places_in(const Verdict& verdict) {
  Places found;
  for (const Growth& growth : verdict.regressions)
    found.push_back(growth.place + (growth.remark.empty() ? "" : ": " + growth.remark));
  return found;
}

Places blamed(const std::string& base, const std::string& other) {
  return places_in(judge_scripts(base, other));
}

std::string times(int count, const std::string& words) {
  std::string all;
  for (int i = 0; i < count; i++) all += fmt::format(fmt::runtime(words), i) + ' ';
  return all;
}

const std::string usual_job = "main( parse( hash( ~1000 ) ) emit( ~1000 ) )";

TEST_CASE("Student's t has the tails of the tables") {
  for (const auto& [t, freedom, tail] : {std::tuple(6.314, 1U, 0.05),
                                         {2.920, 2U, 0.05},
                                         {4.541, 3U, 0.01},
                                         {3.355, 8U, 0.005},
                                         {4.297, 9U, 0.001},
                                         {-2.042, 30U, 0.975}})
    CHECK(student_tail(t, freedom) / tail == doctest::Approx(1).epsilon(0.001));
}

TEST_CASE("samples of one distribution seem to grow as often as the test says") {
  std::mt19937 random(1);
  std::normal_distribution<double> noise(100, 10);
  const auto draw = [&] {
    Samples samples(7);
    for (double& sample : samples) sample = noise(random);
    return samples;
  };
  int alarms = 0;
  for (int trial = 0; trial < 4000; trial++) alarms += chance_of_growth(draw(), draw()) < 0.05;
  CHECK((alarms > 120 && alarms < 280));
  CHECK(chance_of_growth({10, 11, 12, 10, 11, 12, 90}, {15, 16, 14, 15, 16, 14, 1}) < 0.01);
}

TEST_CASE("the gate names the deepest path that has grown") {
  CHECK(blamed(usual_job, usual_job).empty());
  CHECK(blamed(usual_job, "main( parse( hash( ~1050 ) ) emit( ~500 ) )").empty());
  const Verdict verdict = judge_scripts(usual_job, "main( parse( hash( ~1500 ) ) emit( ~1000 ) )");
  CHECK(places_in(verdict) == Places{"main > parse > hash"});
  CHECK(verdict.regressions.at(0).change.amount() == 500'000);
  CHECK(blamed(usual_job, "main( parse( hash( ~1500 ) ) emit( ~2000 ) )") ==
        Places{"main > emit", "main > parse > hash"});
  CHECK(blamed(usual_job, "main( parse( ~300 hash( ~1500 ) ) emit( ~1000 ) )") ==
        Places{"main > parse", "main > parse > hash"});
  CHECK(blamed("main( f( f( g( ~900 ) ) ) )", "main( f( f( f( g( ~1900 ) ) ) ) )") == Places{"main > f > g"});
}

TEST_CASE("growth within the spread of the runs is only a doubt") {
  const Verdict verdict = judge_scripts("main( ~1000 )", "main( ~1150 )", 0.5);
  CHECK((verdict.regressions.empty() && verdict.doubt));
  const Verdict at_limit = judge_scripts("main( ~1000 )", "main( ~1105 )");
  CHECK((at_limit.regressions.empty() && at_limit.doubt));
}

TEST_CASE("time off the CPU is no growth, even if a filter hides it") {
  const std::string disturbed =
      "main( parse( hash( ~1000 linux:schedule( ~5000 ) tracer:wait( ~900 ) ) ) emit( ~1000 ) )";
  CHECK(blamed(usual_job, disturbed).empty());
  ViewOptions shallow;
  shallow.filters.depth = 2;
  CHECK(judge_scripts(usual_job, disturbed, 0.02, shallow).regressions.empty());
}

TEST_CASE("renaming, inlining and extracting are no growth, and hide none") {
  for (const char* same : {"main( read( mix( ~1000 ) ) emit( ~1000 ) )", "main( parse( ~1000 ) ~1000 )",
                           "start( main( parse( hash( ~1000 ) ) emit( write( ~1000 ) ) ) )"})
    CHECK(blamed(usual_job, same).empty());
  CHECK(blamed("main( log( ~100 ) ~1000 )", "main( ~100 work( ~1000 ) )").empty());
  CHECK(blamed(usual_job, "main( read( hash( ~1150 ) ) emit( ~1000 ) )") ==
        Places{"main > read (was parse) > hash"});
  CHECK(blamed(usual_job, "main( parse( hash( ~1000 ) ) print( ~1150 ) )") ==
        Places{"main > print (was emit)"});
  CHECK(blamed(usual_job, "main( parse( hash( ~1000 ) check( ~500 ) ) emit( ~1000 ) )") ==
        Places{"main > parse: with new calls of check"});
}

TEST_CASE("a caller is responsible for its library functions, and for calling more often") {
  const auto job = [](int count, const std::string& words) {
    return "main( load( " + times(count, words) + ") ~9000 )";
  };
  CHECK(blamed(job(3, "_ZNSt6vector2f{}Ev( ~500 )"), job(3, "_ZNSt6vector2f{}Ev( ~900 )")) ==
        Places{"main > load: in std::vector::f2, and in 2 more"});
  CHECK(blamed(job(2, "a( b( ~500 ) )"), job(3, "a( b( ~500 ) )")) ==
        Places{"main > load: in b, with 3 calls for 2"});
}

TEST_CASE("a tiny path counts only with others, or with an amount as the limit") {
  const std::string base = "main( tiny( ~20 ) ~9000 )";
  const std::string other = "main( tiny( ~60 ) ~9000 )";
  CHECK(blamed(base, other).empty());
  CHECK(places_in(judge_scripts(base, other, 0.02, {}, {10, 30'000})) == Places{"main > tiny"});
  const auto spread = [](const std::string& wait) {
    return "main( " + times(20, "f{}( hash( " + wait + " ) )") + "~9000 )";
  };
  CHECK(blamed(spread("~50"), spread("~80")) == Places{"hash: on 20 paths"});
}

TEST_CASE("other fields are compared run by run, and allow for a new name") {
  const auto by_calls = [](const std::string& other) {
    TraceView before = runs_of("main( a a b )", 0, {});
    TraceView after = runs_of(other, 0, {});
    const auto metrics = metrics_for(Grouping::function);
    return places_in(
        judge_rows(before, after, {}, **std::ranges::find(metrics, "call", &Metric::name),
                   [](TraceView& view) { return gather_statistics(view, Grouping::function, false); }));
  };
  CHECK(by_calls("main( z z b )").empty());
  CHECK(by_calls("main( a a b b )") == Places{"b"});
  CHECK(by_calls("main( a a b c )") == Places{"c"});
}

/// Of `f`, in the order of `period_metrics`.
std::vector<uint64_t> periods_in(ScriptedTrace& trace, const ViewOptions& options = {}) {
  TraceView view = view_of(trace, options);
  std::vector<Row> rows = gather_statistics(view, Grouping::function, false);
  add_periods(view, rows);
  std::vector<uint64_t> found;
  for (const Metric& metric : period_metrics())
    if (const auto value = metric.value(*std::ranges::find(rows, "f", &Row::name));
        value && !metric.key.starts_with("period_p"))
      found.push_back(*value / 1000);
  return found;
}

TEST_CASE("a period is between two outermost starts in one thread, with no gap between") {
  using Found = std::vector<uint64_t>; // The average, the least, the greatest and the jitter.
  CHECK(periods_in(ScriptedTrace().thread("f +8 f( f +26 ) f").thread("+3 f")) == Found{20, 10, 30, 10});
  CHECK(periods_in(ScriptedTrace().thread("f").thread("+9 f")).empty());

  ScriptedTrace trace;
  trace::ChunkEncoder thread = trace.new_thread();
  for (const auto& [name, time] :
       {std::pair("f", 0), {"f", 10}, {"tracing was off", 11}, {"f", 90}, {"f", 100}}) {
    thread.enter(trace.function(name), 1000 * time);
    thread.leave(1000 * (time + 1));
  }
  thread.flush();
  ViewOptions only_f;
  only_f.filters.functions = select::parse_rules("-F", "f", select::Actions::filter);
  CHECK(periods_in(trace, only_f) == Found{10, 10, 10, 0});
}

TEST_CASE("late= picks the calls that end a long period") {
  const auto count = [](const char* option, const char* rule, uint16_t implied, const char* name,
                        uint64_t least = 0) {
    ViewOptions options;
    options.filters.functions = select::parse_rules(option, rule, implied);
    options.filters.min_duration = least;
    ScriptedTrace trace;
    trace.thread("f( <1 ) +8 f( <2 +20 f( <3 ) ) f( <4 +5 ) +9 f( <5 )").thread("+90 f( <6 ) f( <7 +5 )");
    TraceView view = view_of(trace, options);
    const auto rows = gather_statistics(view, Grouping::function, false);
    const auto row = std::ranges::find(rows, name, &Row::name);
    return row == rows.end() ? 0 : row->calls;
  };
  CHECK(count("-T", "f@late=10us", 0, "mark") == 2);
  CHECK(count("-T", "f@late=9us", 0, "mark") == 3);
  CHECK(count("-C", "f@late=10us", select::Actions::caller, "f") == 2);
  CHECK(count("-C", "f@late=10us,if:arg1!=4", select::Actions::caller, "f") == 1);
  CHECK(count("-F", "f@late=9us", select::Actions::filter, "f", 4000) == 2); // Short calls are starts too.
}

} // namespace
} // namespace tracer::analysis

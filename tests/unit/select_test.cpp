#include "trace/select/stage.h"
#include "trace/select/standard_library.h"
#include "trace/select/suggestions.h"
#include "utils/error.h"

#include <doctest/doctest.h>

#include <ostream>
#include <random>

namespace tracer::select {
namespace {

bool matches(const char* pattern, const char* name) { return Pattern(pattern, Syntax::regex).matches(name); }

TEST_CASE("plain text is a whole name, and a regular expression is any part of one") {
  CHECK(matches("parse", "parse"));
  CHECK(!matches("parse", "parse_all"));
  CHECK(matches("par.e", "json::parse_all"));
  CHECK(matches("f(int)", "f(int)"));
  CHECK(matches("M::operator()", "M::operator()"));
  CHECK(!matches("M::operator()", "M::operator="));
  CHECK(matches("operator.*", "M::operator="));
  CHECK(Pattern("json::*", Syntax::glob).matches("json::parse"));
  CHECK(!Pattern("son::*", Syntax::glob).matches("json::parse"));
  CHECK_THROWS_WITH_AS(Pattern("*parse", Syntax::regex), doctest::Contains("--match glob"), Error);
}

TEST_CASE("paths match by whole components") {
  for (const char* text : {"main.c", "net/main.c", "src", "./src/net/", "/src/net/main.c", "ma.*"})
    CHECK_MESSAGE(Pattern(text, Syntax::regex).matches_path("/src/net/main.c"), text);
  for (const char* text : {"ain.c", "main", "sr", "m.in.c"})
    CHECK_MESSAGE(!Pattern(text, Syntax::regex).matches_path("/src/net/main.c"), text);
  CHECK(Pattern("*.c", Syntax::glob).matches_path("/src/net/main.c"));
}

TEST_CASE("rules take a module and actions") {
  const auto rules = parse_rules("-F", "f@libfoo, Depth=2,time=1.5 ms; ![T; N]", Actions::filter);
  REQUIRE(rules.size() == 2);
  CHECK(rules[0].module == "libfoo");
  CHECK(rules[0].actions.flags == (Actions::filter | Actions::sets_depth | Actions::sets_time));
  CHECK(rules[0].actions.depth == 2);
  CHECK(rules[0].actions.time == 1'500'000);
  CHECK(rules[1].pattern == "[T; N]");
  CHECK(rules[1].actions.flags == Actions::notrace);
  for (const char* text :
       {"", ";", "f", "f@", "@trace", "f@trace_of", "f@depth=0", "f@color=pink", "f@read=x"})
    CHECK_THROWS_AS(parse_rules("-T", text, 0), Error);
}

TEST_CASE("the standard libraries are told from the user's code") {
  for (const char* symbol :
       {"_ZNSt6vectorIiSaIiEE9push_backERKi", "_ZSt4moveIRiEOT_S1_", "_ZN9__gnu_cxx3fooEv",
        "_RNvMs9_NtCs1_4core3numj13unchecked_addCs2_3app",
        "_RNvYNvCs2_3app6weightNtNtCs1_4core3ops5FnMut8call_mut",
        "_ZN60_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$core..ops..Drop$GT$4drop17h0123456789abcdefE",
        "_ZN4core3ptr13drop_in_place17h0123456789abcdefE",
        "_ZN42_$LT$$RF$T$u20$as$u20$core..fmt..Debug$GT$3fmt17h0123456789abcdefE"})
    CHECK_MESSAGE(is_standard_library(symbol), std::string(symbol));
  for (const char* symbol : {"main", "_ZN4core4initEv", "_RNvXCs2_3appNtB2_5GuardNtNtCs1_4core3ops4Drop4drop",
                             "_Z3fooSt6vectorIiSaIiEE", "_ZN3app4main17h0123456789abcdefE",
                             "_ZN45_$LT$app..Foo$u20$as$u20$core..fmt..Debug$GT$3fmt17h0123456789abcdefE"})
    CHECK_MESSAGE(!is_standard_library(symbol), std::string(symbol));
}

TEST_CASE("suggestions find slips and missing namespaces") {
  const std::vector<std::string> names = {"main", "app::parse", "handle_request"};
  CHECK(suggest("parse", names) == "; did you mean app::parse?");
  CHECK(suggest("handle_reqest", names) == "; did you mean handle_request?");
  CHECK(suggest("Request", names) == "; did you mean handle_request?");
  CHECK(suggest("zzz", names).empty());
}

struct Log {
  void enter(trace::FunctionId function, uint64_t, trace::Opening) { text += fmt::format("{}(", function); }
  void leave(uint64_t, trace::Ending) { text += ")"; }
  void attach(uint32_t, uint64_t, std::string_view value) { text += value; }

  std::string text;
};

TEST_CASE("a stage learns functions as they come, and tells its owner of triggers") {
  FilterOptions options;
  options.functions = parse_rules("-T", "stop@trace_off,finish;slow@snapshot=10", 0);
  Selection selection(options);
  Log log;
  selection.on_trigger([&](Actions::Flag trigger, uint64_t time) {
    if (trigger == Actions::trace_off) selection.tracing().set(time, false);
    if (trigger != Actions::trace_off)
      log.text += fmt::format("[{} {}]", trigger == Actions::finish ? "finish" : "snapshot", time);
  });
  Stage stage(selection);
  selection.add_function(0, {"slow"});
  stage.enter(log, 0, 100);
  stage.enter(log, 0, 101);
  stage.leave(log, 110);
  selection.add_function(1, {"stop"});
  stage.enter(log, 1, 111);
  stage.leave(log, 112);
  stage.leave(log, 113);
  stage.leave(log, 114);
  CHECK(log.text == "0(0()[finish 111])[snapshot 113]");

  selection.tracing().set(200, true);
  selection.tracing().forget_before(150);
  CHECK(!selection.tracing().is_on(199));
  CHECK(selection.tracing().is_on(200));
}

/// Has every detail of what it is given, and of the triggers in between.
struct TimedLog {
  void enter(trace::FunctionId function, uint64_t time, trace::Opening) {
    text += fmt::format("{}@{}(", function, time);
  }
  void leave(uint64_t time, trace::Ending) { text += fmt::format(")@{}", time); }
  void attach(uint32_t, uint64_t, std::string_view value) { text += value; }
  void append(trace::PlainRun run) {
    for (const trace::PlainEvent event : run.events) event.send_to(*this, run.origin += event.step);
    CHECK(run.origin == run.end);
    events_in_runs += run.events.size();
  }
  void append(const trace::ValueRun& run) {
    run.send_to(*this);
    events_in_runs += run.calls.events.size();
  }

  std::string text;
  size_t events_in_runs = 0;
};

TimedLog filter_calls(const FilterOptions& options, std::span<const trace::PlainEvent> events,
                      std::span<const trace::ValueRun::Values> values, size_t run_length) {
  Selection selection(options);
  for (const char* name : {"a", "b", "c", "d", "e"}) selection.add_function(name[0] - 'a', {name});
  TimedLog log;
  selection.on_trigger([&](Actions::Flag trigger, uint64_t time) {
    log.text += fmt::format("[{}@{}]", static_cast<int>(trigger), time);
    if (trigger != Actions::snapshot) selection.tracing().set(time, trigger == Actions::trace_on);
  });
  if (!selection.uses(Actions::trace_on)) // As by another thread.
    for (const uint64_t time : {500, 520, 900, 1500})
      selection.tracing().set(time, !selection.tracing().is_on(time));
  Stage stage(selection);
  trace::ValueRun rest{{}, values};
  Stage::OneByOne<TimedLog> one_by_one{stage, log};
  for (uint64_t time = 0; !events.empty();) {
    trace::PlainRun run{time, events.first(std::min(std::max<size_t>(run_length, 1), events.size())), 0};
    for (const trace::PlainEvent event : run.events) run.end = time += event.step;
    events = events.subspan(run.events.size());
    run_length > 0 ? stage.append(log, rest.take(run)) : rest.take(run).send_to(one_by_one);
  }
  return log;
}

TEST_CASE("a run goes through a stage as its events do one by one") {
  constexpr const char* triggers[] = {
      "a@filter",      "a@notrace", "b@notrace", "b@hide",      "a@caller",
      "b@trace",       "a@depth=2", "b@time=0",  "a@time=40ns", "a@trace_on;b@trace_off",
      "b@snapshot=5ns"};
  std::mt19937 random(1); // NOLINT(cert-msc*): the same cases in each run.
  size_t events_in_runs = 0;
  for (int round = 0; round < 600; round++) {
    FilterOptions options;
    if (random() % 3 == 0) options.depth = 1 + random() % 6;
    if (random() % 3 == 0) options.min_duration = random() % 30;
    for (auto count = random() % 3; count > 0; count--)
      for (const Rule& rule : parse_rules("-T", triggers[random() % std::size(triggers)], 0))
        options.functions.push_back(rule);
    std::vector<trace::PlainEvent> events;
    const size_t deepest = round % 10 == 0 ? 100 : 0; // More than one scan follows.
    for (size_t depth = 0; events.size() < 600 || depth > 0;) {
      const bool enters = events.size() < deepest || depth == 0 || (events.size() < 600 && random() % 2);
      const auto function = static_cast<uint32_t>(random() % 8 == 0 ? random() % 2 : 2 + random() % 3);
      events.push_back({static_cast<uint32_t>(random() % 8), enters ? function : trace::PlainEvent::exit});
      depth += enters ? 1 : -1;
    }
    std::vector<trace::ValueRun::Values> values;
    for (const trace::PlainEvent& event : events)
      if (round % 2 && random() % 3 == 0) values.push_back({&event, &"uvwxyz"[random() % 6], 1});
    const TimedLog in_runs = filter_calls(options, events, values, 1 + random() % 200);
    REQUIRE_MESSAGE(in_runs.text == filter_calls(options, events, values, 0).text, round);
    events_in_runs += in_runs.events_in_runs;
  }
  CHECK(events_in_runs > 10'000);
}

TEST_CASE("no stage is needed without a filter") {
  CHECK(!Selection({}).is_active());
  FilterOptions options;
  options.hide_std = true;
  CHECK(Selection(options).is_active());
}

} // namespace
} // namespace tracer::select

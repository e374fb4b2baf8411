#include "trace/select/stage.h"
#include "trace/select/standard_library.h"
#include "trace/select/suggestions.h"
#include "utils/error.h"

#include <doctest/doctest.h>

#include <ostream>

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

TEST_CASE("no stage is needed without a filter") {
  CHECK(!Selection({}).is_active());
  FilterOptions options;
  options.hide_std = true;
  CHECK(Selection(options).is_active());
}

} // namespace
} // namespace tracer::select

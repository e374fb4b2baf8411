// Each line of the input is an option's letter and its value, such as `Fmain@depth=2`. `g` chooses globs.
#include "tests/fuzz/exercise_trace.h"
#include "tests/unit/scripted_trace.h"
#include "utils/error.h"
#include "utils/text.h"
#include "utils/units.h"

namespace {

using namespace tracer;
using select::Actions;

void apply(analysis::ViewOptions& options, char letter, std::string_view value) {
  select::FilterOptions& filters = options.filters;
  const auto add_rules = [&](uint16_t implied) {
    for (const select::Rule& rule : select::parse_rules("-X", value, implied))
      filters.functions.push_back(rule);
  };
  switch (letter) {
  case 'F': return add_rules(Actions::filter);
  case 'N': return add_rules(Actions::notrace);
  case 'C': return add_rules(Actions::caller);
  case 'T': return add_rules(0);
  case 'L': filters.locations = select::parse_locations("-L", value); break;
  case 'D': filters.depth = select::parse_depth(value); break;
  case 't': filters.min_duration = parse_duration(value); break;
  case 'r': options.range = analysis::TimeRange::parse(value); break;
  case 'g': filters.syntax = select::Syntax::glob; break;
  default: break;
  }
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::string file =
      test::ScriptedTrace()
          .thread("main( a( <1 b( c ) | +50 c >2 ) _ZN1n1fEv( linux:schedule ) | b )")
          .thread("+5 a( b c( +9 ) )")
          .finish();
  try {
    analysis::ViewOptions options;
    for (const std::string_view line : split(as_text({data, size}), '\n'))
      if (!line.empty()) apply(options, line.front(), line.substr(1));
    analysis::TraceView view(trace::open_source_in_memory(file, "input"), options);
    fuzz::exercise(view);
  } catch (const Error&) { // A refusal is a fine answer.
  }
  return 0;
}

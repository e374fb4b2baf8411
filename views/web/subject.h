#pragma once

#include "analysis/profile.h"
#include "utils/terminal.h"
#include "views/common/deaths.h"
#include "views/common/labels.h"
#include "views/common/quoting.h"

#include <deque>
#include <utility>

namespace tracer::views::web {

/// A trace that has been read.
struct Subject {
  explicit Subject(analysis::TraceView& trace) : view(trace), profile(trace), deaths(trace) {
    profile.read_all();
    rows = profile.rows();
  }

  analysis::TraceView& view;
  analysis::Profile profile;
  Deaths deaths;
  std::vector<analysis::Row> rows;
};

/// The trace, and then the one that it is compared with, if any.
using Subjects = std::deque<Subject>;

/// Sentences that say what the page merged or left out.
using Notes = std::vector<std::string>;

/// Gives nothing the first time, and a comma from then on.
class Comma {
public:
  const char* operator()() { return std::exchange(text_, ","); }

private:
  const char* text_ = "";
};

/// As JSON, with control characters spelled out as they are in a terminal.
inline std::string shown_text(std::string_view untrusted) {
  constexpr size_t longest = 2000;
  return json_string(abbreviate(printable(untrusted), longest));
}

} // namespace tracer::views::web

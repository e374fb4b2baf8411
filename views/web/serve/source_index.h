#pragma once

#include "analysis/call_lines.h"
#include "utils/output.h"
#include "views/web/serve/source_files.h"

namespace tracer::views::web {

/// Where each function is defined, and the calls that each line made.
class SourceIndex {
public:
  /// Reads the debug information, and the whole view if it has call sites.
  explicit SourceIndex(analysis::TraceView& view);

  /// The JSON for the function that the page knows by this name and source.
  std::string listings(const std::string& name, const std::string& source, const SourceFiles& files) const;

private:
  using Place = std::pair<std::string, uint32_t>; ///< A file and a line.

  void write_lines(Output& out, const Place& place, const SourceFile& file) const;

  /// By the JSON of the page's name and source. Overloads and static functions may share those.
  std::map<std::string, std::set<Place>> definitions_;
  analysis::CallLines call_lines_;
  std::vector<std::string> names_; ///< By function.
  std::string why_unlocated_;
  bool has_call_sites_;
  uint64_t recording_time_;
};

} // namespace tracer::views::web

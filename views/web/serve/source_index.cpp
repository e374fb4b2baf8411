#include "views/web/serve/source_index.h"

#include "utils/error.h"
#include "utils/text.h"
#include "views/web/subject.h"

#include <algorithm>

namespace tracer::views::web {
namespace {

constexpr size_t most_listings = 20;
constexpr size_t most_listed_lines = 2000;

/// Finds where a function ends, which the debug information doesn't say.
class BraceMatcher {
public:
  /// Returns whether this line closes the outermost brace.
  bool closes(std::string_view line) {
    bool has_closed = false;
    while (!line.empty() && (is_in_comment_ || !line.starts_with("//"))) {
      has_closed |= !is_in_comment_ && line.front() == '}';
      line.remove_prefix(std::min(take_token(line), line.size()));
    }
    return has_closed && depth_ <= 0;
  }

private:
  size_t take_token(std::string_view text) {
    if (text.starts_with(is_in_comment_ ? "*/" : "/*")) {
      is_in_comment_ = !is_in_comment_;
      return 2;
    }
    if (is_in_comment_) return 1;
    depth_ += (text.front() == '{') - (text.front() == '}');
    // Any other apostrophe may be that of a lifetime, or be in a number.
    const bool is_character =
        text.starts_with("'\\") || (text.size() > 2 && text[0] == '\'' && text[2] == '\'');
    if (text.front() != '"' && !is_character) return 1;
    size_t end = 1;
    while (end < text.size() && text[end] != text.front()) end += text[end] == '\\' ? 2 : 1;
    return end + 1;
  }

  int64_t depth_ = 0;
  bool is_in_comment_ = false;
};

std::string without_tabs(std::string_view line) {
  constexpr size_t tab_stop = 4;
  std::string text;
  for (const char c : line.substr(0, line.size() - line.ends_with('\r')))
    text.append(c == '\t' ? tab_stop - text.size() % tab_stop : 1, c == '\t' ? ' ' : c);
  return text;
}

} // namespace

SourceIndex::SourceIndex(analysis::TraceView& view)
    : has_call_sites_(!view.catalog().call_sites.empty()),
      recording_time_(view.catalog().session.start_wall_time) {
  analysis::NamingOptions naming = view.options().naming;
  naming.source_lines = true;
  const analysis::Functions located(view.catalog(), naming, true);
  const analysis::Functions& shown = view.functions();
  const std::vector<trace::FunctionId> canonical_ids = analysis::canonical_ids(view);
  for (trace::FunctionId id = 0; id < shown.size(); ++id) {
    names_.push_back(shown.name(id));
    if (const analysis::SourceLocation& source = located.source(id); source.line > 0)
      definitions_[shown_text(shown.name(id)) + shown_text(shown.source_line(canonical_ids[id]))].emplace(
          source.file, source.line);
  }
  why_unlocated_ = "The debug information doesn't say where this function is.";
  if (!located.warnings().empty()) why_unlocated_ += " There are " + located.warnings().front() + ".";
  call_lines_ = gather_call_lines(view, located);
}

std::string SourceIndex::listings(const std::string& name, const std::string& source,
                                  const SourceFiles& files) const {
  const auto found = definitions_.find(json_string(name) + json_string(source));
  if (found == definitions_.end())
    return fmt::format(R"({{"listings":[],"problem":{}}})", shown_text(why_unlocated_));
  std::string json;
  Output out(json);
  out.print(R"({{"hasCallSites":{},"definitions":{},"listings":[)", has_call_sites_, found->second.size());
  size_t count = 0;
  for (const Place& place : found->second) {
    if (count == most_listings) break;
    out.print(R"({}{{"file":{},"line":{},)", count++ > 0 ? "," : "", shown_text(place.first), place.second);
    try {
      write_lines(out, place, files.read(place.first));
    } catch (const Error& error) {
      out.print(R"("lines":[],"problem":{})", shown_text(error.what()));
    }
    out.put('}');
  }
  out.write("]}");
  out.flush();
  return json;
}

void SourceIndex::write_lines(Output& out, const Place& place, const SourceFile& file) const {
  const auto& [path, first] = place;
  const std::vector<std::string_view> lines = split(file.text, '\n');
  if (first > lines.size() || (recording_time_ > 0 && file.change_time > recording_time_))
    out.write(R"("problem":"This file has changed since the recording, so its lines may have moved.",)");
  out.write(R"("lines":[)");
  BraceMatcher braces;
  for (size_t number = first; number <= lines.size() && number - first < most_listed_lines; ++number) {
    out.print(R"({}{{"text":{})", number > first ? "," : "", shown_text(without_tabs(lines[number - 1])));
    if (const auto found = call_lines_.find(fmt::format("{}:{}", path, number)); found != call_lines_.end()) {
      std::vector<std::string> callees;
      for (const trace::FunctionId callee : found->second.callees) callees.push_back(names_[callee]);
      out.print(R"(,"calls":{},"time":{},"callees":{})", found->second.calls, found->second.total_time,
                shown_text(join(callees, ", ")));
    }
    out.put('}');
    if (braces.closes(lines[number - 1])) break;
  }
  out.put(']');
}

} // namespace tracer::views::web

// What the views call programs and functions.
#pragma once

#include "analysis/trace_view.h"

#include <functional>

namespace tracer::views {

/// The file name of the traced program. Not escaped.
std::string program_name(const trace::Catalog& catalog);

inline std::string_view thread_noun(const trace::Catalog& catalog) {
  return catalog.is_async ? "track" : "thread";
}

/// The name, and with --srcline ` [file:line]`. Not escaped.
std::string function_label(const analysis::TraceView& view, trace::FunctionId function);

/// At most `limit` characters of valid UTF-8, ending in `..` if some were cut.
std::string abbreviate(std::string_view text, size_t limit);

/// The end of `a::b::c` says the most, so outer scopes go until it has at most `limit` bytes, or none is
/// left.
std::string_view drop_outer_scopes(std::string_view name, size_t limit);

/// Text for each function, such as its escaped name, that is made once and only if it is used.
class FunctionTexts {
public:
  using Maker = std::function<std::string(trace::FunctionId)>;

  FunctionTexts(const analysis::TraceView& view, Maker make)
      : make_(std::move(make)), texts_(view.functions().size()) {}

  const std::string& operator[](trace::FunctionId function) {
    std::string& text = texts_[function];
    if (text.empty()) [[unlikely]]
      text = make_(function);
    return text;
  }

private:
  Maker make_;
  std::vector<std::string> texts_;
};

} // namespace tracer::views

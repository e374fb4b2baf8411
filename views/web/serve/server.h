// `tracer view --serve`. page/server.js describes what the page asks for, and the answers.
#pragma once

#include "analysis/trace_view.h"
#include "views/web/serve/http.h"

namespace tracer::views::web {

struct OpenedTrace {
  std::unique_ptr<analysis::TraceView> view;
  trace::Source* source = nullptr; ///< The view's own.
};

struct ServeOptions {
  std::string path;
  std::string other_path; ///< Of the trace to compare with, if any.
  std::vector<std::string> source_folders;
  /// It is called again whenever the trace has changed, and from two threads.
  std::function<OpenedTrace(const std::string& path)> open;
};

/// Calls `announce` once the traces have opened, and answers until the process is ended.
[[noreturn]] void serve(HttpServer& http, const ServeOptions& options, const std::function<void()>& announce);

} // namespace tracer::views::web

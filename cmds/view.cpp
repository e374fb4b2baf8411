#include "cmds/cli/command.h"
#include "cmds/shared/reading.h"
#include "utils/output.h"
#include "utils/process.h"
#include "utils/text.h"
#include "views/web/page.h"
#include "views/web/serve/server.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

namespace tracer::cmds {
namespace {

bool is_set(const char* variable) {
  const char* value = std::getenv(variable);
  return value && *value;
}

/// In the background, since a browser that wasn't running yet stays until it is closed.
void open_in_browser(const std::string& place) {
  const bool has_desktop = (is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")) && find_in_path("xdg-open");
  if (!is_set("BROWSER") && !has_desktop)
    return note("found no desktop; open the page in a browser, or set BROWSER");
  const std::string script =
      fmt::format("${{BROWSER:-xdg-open}} {} >/dev/null </dev/null &", shell_quoted({place}));
  if (std::system(script.c_str()) != 0) warn("cannot start a browser; open the page in one yourself");
}

/// A server reads a trace many times.
void refuse_stream(const std::string& path) {
  struct stat status = {};
  if (path == "-" ||
      (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)))
    throw cli::UsageError(
        fmt::format("--serve can't read {}, which is a stream; save the trace as a file", path));
}

class View : public cli::Command {
  void declare(cli::Options& options) override {
    options.value("-o,--output", "FILE", output_,
                  "Where to write the page (default: the trace's name and .html)");
    options.off_flag("--no-open", opens_, "Don't start a browser");
    options.flag("--serve", serves_, "Serve the page, which then loads the calls in view and shows source");
    options.number("--port", "PORT", port_, "The port to serve on (default: any that is free)");
    options.value("--source-dir", "DIR", source_folders_, "Also serve source from this folder");
    options.value("--diff", "OTHER", other_path_,
                  "Also show what changed from this trace to the trace OTHER");
    declare_export_options(repeated_, reading_.view);
    declare_reading_options(repeated_, reading_);
    options.pass_on(repeated_, repeated_words_);
  }

  int run(const Display&) override {
    reading_.view.naming.across_builds = !other_path_.empty();
    if (serves_) serve();
    if (port_ != 0 || !source_folders_.empty())
      throw cli::UsageError(
          fmt::format("{} is for a server; add --serve", port_ != 0 ? "--port" : "--source-dir"));
    if (output_.empty()) output_ = page_name() + ".html";
    for (const std::string& trace : {reading_.path, other_path_}) refuse_to_overwrite(trace, output_);
    const auto view = open_trace_quietly(reading_);
    const auto other = other_path_.empty() ? nullptr : open_trace_quietly({other_path_, reading_.view});
    const views::web::Page page = views::web::make_page(*view, other.get(), recipe());
    for (const std::string& warning : page.warnings) warn("{}", warning);

    if (output_ == "-") {
      Output out(STDOUT_FILENO, "standard output");
      out.write(page.text);
      out.flush();
      return 0;
    }
    write_export(output_, [&](Output& out) { out.write(page.text); });
    note("wrote {} ({})", output_, format_size(page.text.size()));
    if (opens_) open_in_browser(output_.starts_with('/') ? output_ : "./" + output_);
    return 0;
  }

  [[noreturn]] void serve() {
    if (!output_.empty()) throw cli::UsageError("--serve writes no page; leave out either it or -o");
    for (const std::string& path : {reading_.path, other_path_}) refuse_stream(path);
    const auto open = [reading = reading_](const std::string& path) {
      views::web::OpenedTrace opened;
      opened.view = open_trace_quietly(path == reading.path ? reading : ReadingOptions{path, reading.view},
                                       opened.source);
      return opened;
    };
    source_folders_.emplace_back(".");
    views::web::HttpServer http(port_);
    views::web::serve(http, {reading_.path, other_path_, source_folders_, open}, [&] {
      write_all(STDOUT_FILENO, http.address() + "\n", "standard output");
      note("serving {} at that address; Ctrl-C ends it", reading_.path);
      if (opens_) open_in_browser(http.ticket_address());
    });
  }

  /// In the current folder: a browser may be barred from /tmp, and the trace's folder may be read-only.
  std::string page_name() const {
    std::string_view path = reading_.path;
    while (path.ends_with('/')) path.remove_suffix(1);
    return std::string(path == "-" ? "tracer.data" : file_name(path));
  }

  views::web::Recipe recipe() const {
    views::web::Recipe recipe{.page_name = page_name()};
    for (auto word = repeated_words_.begin(); word != repeated_words_.end();) {
      const auto next = word + (repeated_.find(*word)->kind == cli::Option::Kind::value ? 2 : 1);
      if (*word != "--time-range") recipe.command.insert(recipe.command.end(), word, next);
      word = next;
    }
    return recipe;
  }

  ReadingOptions reading_;
  cli::Options repeated_; ///< Those that a command which the page offers must have too.
  std::vector<std::string> repeated_words_;
  std::string output_;
  std::string other_path_;
  std::vector<std::string> source_folders_;
  uint16_t port_ = 0;
  bool serves_ = false;
  bool opens_ = true;
};

} // namespace

cli::CommandInfo view_command() {
  return {
      .name = "view",
      .summary = "Show a trace in the browser: timeline, flame graph and table",
      .create = cli::create<View>,
      .examples =
          "tracer view\ntracer view --serve\ntracer view -o page.html --no-open\ntracer view -r 1.2s~1.25s\n"
          "tracer view -d before.data --diff after.data"};
}

} // namespace tracer::cmds

#include "cmds/shared/reading.h"

#include "binary/symbol_file.h"
#include "cmds/cli/command.h"
#include "cmds/shared/filter_options.h"
#include "utils/checked.h"
#include "utils/terminal.h"
#include "utils/text.h"

#include <fcntl.h>
#include <sys/stat.h>

namespace tracer::cmds {

void declare_trace_path(cli::Options& options, std::string& path) {
  options.value("-d,--data", "PATH", path, "The trace (default: tracer.data)");
}

void declare_naming_options(cli::Options& options, analysis::NamingOptions& naming) {
  using binary::Demangle;
  options.section("Names");
  options.choice(
      "--demangle", "STYLE", naming.demangle,
      {{"simple|yes|on", Demangle::simple}, {"full", Demangle::full}, {"no|none|off", Demangle::none}},
      "How to show the names of C++ and Rust functions");
  options.flag("--libname", naming.library_names, "Add the library's name to each library call");
  options.flag("--srcline", naming.source_lines, "Show the file and line of each function");
}

void declare_symbol_options(cli::Options& options, std::vector<std::string>& paths, std::string& sysroot) {
  options.value("--with-syms", "PATH", paths,
                "The unstripped copy of a stripped module, or a folder of them");
  options.value("--sysroot", "DIR", sysroot, "A folder with the board's libraries and debug files");
}

void declare_view_filters(cli::Options& options, analysis::ViewOptions& view) {
  const auto set_range = [&view](const std::string& text) { view.range = analysis::TimeRange::parse(text); };
  options.value("-r,--time-range", "START~STOP", set_range,
                "Keep only this stretch of time, as in 10ms~20ms");
  const auto add_tids = [&view](const std::string& text) {
    for (const auto tid : split(text, ','))
      view.tids.push_back(checked_cast<uint32_t>(parse_count(tid), "the id"));
  };
  options.value("--tid", "TID,...", add_tids, "Keep only these threads");
  options.flag("--compensate", view.compensate, "Subtract the cost of tracing from all times");
}

void declare_reading_options(cli::Options& options, ReadingOptions& reading) {
  declare_trace_path(options, reading.path);
  declare_filter_options(options, reading.view.filters);
  declare_view_filters(options, reading.view);
  options.number("-Z,--size-filter", "BYTES", reading.view.filters.min_size,
                 "Hide functions with less code than this");
  declare_call_kind_options(options, reading.view.filters);
  options.off_flag("--no-args", reading.view.filters.values, "Leave out arguments and results");
  declare_naming_options(options, reading.view.naming);
  declare_symbol_options(options, reading.view.naming.symbol_paths, reading.view.naming.sysroot);
}

std::unique_ptr<analysis::TraceView> open_trace_quietly(const ReadingOptions& reading) {
  check_patterns(reading.view.filters);
  binary::check_search({reading.view.naming.symbol_paths, reading.view.naming.sysroot});
  return std::make_unique<analysis::TraceView>(trace::open_source(reading.path), reading.view);
}

std::unique_ptr<analysis::TraceView> open_trace(const ReadingOptions& reading) {
  auto view = open_trace_quietly(reading);
  print_warnings(*view);
  return view;
}

void print_warnings(analysis::TraceView& view) {
  for (const std::string& warning : view.take_warnings()) warn("{}", warning);
}

void refuse_to_overwrite(const std::string& trace_path, const std::string& output_path) {
  struct stat trace = {};
  struct stat output = {};
  if (stat(trace_path.c_str(), &trace) == 0 && stat(output_path.c_str(), &output) == 0 &&
      trace.st_dev == output.st_dev && trace.st_ino == output.st_ino)
    throw cli::UsageError(fmt::format("-o: {} is the trace itself; choose another name", output_path));
}

Fd create_export(const std::string& trace_path, const std::string& output_path) {
  struct stat trace = {};
  const bool is_private = stat(trace_path.c_str(), &trace) == 0 && (trace.st_mode & (S_IRGRP | S_IROTH)) == 0;
  return open_file(output_path, O_WRONLY | O_CREAT | O_TRUNC, is_private ? 0600 : 0666);
}

} // namespace tracer::cmds

#include "cmds/shared/reading.h"

#include "analysis/async/source.h"
#include "binary/symbol_file.h"
#include "cmds/cli/command.h"
#include "cmds/shared/event_options.h"
#include "cmds/shared/filter_options.h"
#include "trace/file_state.h"
#include "utils/checked.h"
#include "utils/output_file.h"
#include "utils/process.h"
#include "utils/terminal.h"
#include "utils/text.h"

#include <fcntl.h>
#include <unistd.h>

namespace tracer::cmds {
namespace {

bool is_part_of_uftrace_data(int file, const std::string& folder, const std::string& path) {
  const std::string_view name = file_name(path);
  const auto has_ending = [&](std::string_view ending) { return name.ends_with(ending); };
  return (name == "info" || name == "task.txt" || name == "kallsyms" || name == "kernel_header" ||
          std::ranges::any_of(std::array{".dat", ".map", ".sym", ".dbg", ".opts"}, has_ending)) &&
         trace::is_file_at(file, fmt::format("{}/{}", folder, name));
}

[[noreturn]] void refuse_extra_word(const std::string& word) {
  throw cli::UsageError(fmt::format(
      "unexpected argument '{0}': name a trace with `-d {0}`, or a function with `-F {0}`", word));
}

bool is_recorded_program(const trace::Catalog& catalog, std::string_view word) {
  const auto is_named = [&](const std::string& path) { return file_name(path) == file_name(word); };
  const auto& command = catalog.session.command_line;
  return (!command.empty() && is_named(command.front())) ||
         std::ranges::any_of(catalog.modules, is_named, &trace::Module::path);
}

} // namespace

void declare_trace_path(cli::Options& options, std::string& path) {
  options.value("-d,--data", "PATH", path, "The trace (default: tracer.data)");
}

void declare_demangle_option(cli::Options& options, binary::Demangle& style, std::string_view help) {
  using enum binary::Demangle;
  options.choice("--demangle", "STYLE", style,
                 {{"simple|yes|on", simple}, {"full", full}, {"no|none|off", none}}, help);
}

void declare_naming_options(cli::Options& options, analysis::NamingOptions& naming) {
  options.section("Names");
  declare_demangle_option(options, naming.demangle, "How to show the names of C++ and Rust functions");
  options.flag("--libname", naming.library_names, "Add the library's name to each library call");
  options.flag("--srcline", naming.source_lines, "Show the file and line of each function and call");
}

void declare_symbol_options(cli::Options& options, std::vector<std::string>& paths, std::string& sysroot) {
  options.value("--with-syms", "PATH", paths,
                "The unstripped copy or .sym file of a stripped module, or a folder of them");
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
  declare_kernel_filters(options, view.filters);
  options.flag("--compensate", view.compensate, "Subtract the cost of tracing from all times");
}

void declare_reading_options(cli::Options& options, ReadingOptions& reading) {
  declare_trace_path(options, reading.path);
  options.extra_words(reading.program);
  options.flag("--async", reading.view.follows_futures,
               "Show each future or coroutine as one call, and tasks in place of threads");
  declare_filter_options(options, reading.view.filters);
  declare_view_filters(options, reading.view);
  const auto set_kernel_depth = [&reading](const std::string& text) {
    reading.view.filters.kernel_depth = select::parse_depth(text);
  };
  options.value("-K,--kernel-depth", "DEPTH", set_kernel_depth, "Show the kernel's calls only to this depth");
  options.number("-Z,--size-filter", "BYTES", reading.view.filters.min_size,
                 "Hide functions with less code than this");
  declare_call_kind_options(options, reading.view.filters);
  options.off_flag("--no-args", reading.view.filters.values, "Leave out arguments and results");
  declare_naming_options(options, reading.view.naming);
  declare_symbol_options(options, reading.view.naming.symbol_paths, reading.view.naming.sysroot);
}

std::unique_ptr<analysis::TraceView> open_trace_quietly(const ReadingOptions& reading) {
  trace::Source* source = nullptr;
  return open_trace_quietly(reading, source);
}

std::unique_ptr<analysis::TraceView> open_trace_quietly(const ReadingOptions& reading,
                                                        trace::Source*& source) {
  check_patterns(reading.view.filters);
  binary::check_search({reading.view.naming.symbol_paths, reading.view.naming.sysroot});
  const std::string word = reading.program.empty() ? "" : reading.program.front();
  if (!reading.program.empty() && !find_in_path(word) && !find_in_path("./" + word)) refuse_extra_word(word);
  auto opened = trace::open_source(reading.path);
  if (reading.view.follows_futures) opened = analysis::follow_futures(std::move(opened), reading.view);
  source = opened.get();
  auto view = std::make_unique<analysis::TraceView>(std::move(opened), reading.view);
  if (!reading.program.empty() && !is_recorded_program(view->catalog(), word)) refuse_extra_word(word);
  return view;
}

std::unique_ptr<analysis::TraceView> open_trace(const ReadingOptions& reading) {
  auto view = open_trace_quietly(reading);
  print_warnings(*view);
  return view;
}

void print_warnings(analysis::TraceView& view) {
  for (const std::string& warning : view.take_warnings()) warn("{}", warning);
}

void declare_export_options(cli::Options& options, analysis::ViewOptions& view) {
  view.shows_command_line = false;
  options.flag("--command-line", view.shows_command_line,
               "Include the arguments that the program was run with");
}

void refuse_to_overwrite(const std::string& trace_path, const std::string& output_path) {
  if (output_path == "-" || !is_regular_file(output_path)) return;
  if (access(output_path.c_str(), W_OK) != 0)
    fail("{} can't be written: {}. Name another place with -o", output_path, errno_text(errno));
  const Fd output = try_open_file(output_path, O_RDONLY);
  if (trace::is_file_at(output.get(), trace_path == "-" ? "/dev/stdin" : trace_path) ||
      is_part_of_uftrace_data(output.get(), trace_path, output_path))
    throw cli::UsageError(fmt::format("-o: {} is the trace itself; choose another name", output_path));
  const trace::Contents contents = trace::examine_contents(output.get());
  if (contents == trace::Contents::trace || contents == trace::Contents::trace_without_events)
    throw cli::UsageError(fmt::format("-o: {} is a trace; choose another name", output_path));
  if (binary::ElfFile::try_open(output_path))
    throw cli::UsageError(fmt::format("-o: {} is a program or a library; choose another name", output_path));
}

void write_export(const std::string& path, const std::function<void(Output&)>& write) {
  OutputFile file(path, "-o");
  Output out(file.fd(), path);
  write(out);
  out.flush();
  file.replace();
}

} // namespace tracer::cmds

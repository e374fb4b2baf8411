// What the commands that read a trace share.
#pragma once

#include "analysis/trace_view.h"
#include "cmds/cli/options.h"
#include "utils/file.h"

namespace tracer::cmds {

struct ReadingOptions {
  std::string path = "tracer.data";
  analysis::ViewOptions view;
};

/// -d.
void declare_trace_path(cli::Options& options, std::string& path);
/// --with-syms and --sysroot.
void declare_symbol_options(cli::Options& options, std::vector<std::string>& paths, std::string& sysroot);

/// --demangle, --libname and --srcline.
void declare_naming_options(cli::Options& options, analysis::NamingOptions& naming);
/// What only a reader can do: -r, --tid and --compensate.
void declare_view_filters(cli::Options& options, analysis::ViewOptions& view);
/// All of the above, those of filter_options.h, -Z and --no-args.
void declare_reading_options(cli::Options& options, ReadingOptions& reading);

/// Leaves the warnings in the view, for a command that shows them itself.
std::unique_ptr<analysis::TraceView> open_trace_quietly(const ReadingOptions& reading);
/// Opens the trace, and prints the warnings that are known by then.
std::unique_ptr<analysis::TraceView> open_trace(const ReadingOptions& reading);

/// Prints the warnings that are new. Call it after reading, which may have found damage.
void print_warnings(analysis::TraceView& view);

/// Throws a `cli::UsageError` if -o names the trace itself.
void refuse_to_overwrite(const std::string& trace_path, const std::string& output_path);

/// Opens the file of -o. A trace that others can't read may hold secrets, so they can't read this either.
Fd create_export(const std::string& trace_path, const std::string& output_path);

} // namespace tracer::cmds

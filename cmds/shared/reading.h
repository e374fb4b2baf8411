// What the commands that read a trace share.
#pragma once

#include "analysis/trace_view.h"
#include "cmds/cli/options.h"
#include "utils/output.h"

namespace tracer::cmds {

struct ReadingOptions {
  std::string path = "tracer.data";
  analysis::ViewOptions view;
  std::vector<std::string> program = {}; ///< As in uftrace, the recorded command may be repeated.
};

/// -d.
void declare_trace_path(cli::Options& options, std::string& path);
/// --with-syms and --sysroot.
void declare_symbol_options(cli::Options& options, std::vector<std::string>& paths, std::string& sysroot);

void declare_demangle_option(cli::Options& options, binary::Demangle& style, std::string_view help);
/// --demangle, --libname and --srcline.
void declare_naming_options(cli::Options& options, analysis::NamingOptions& naming);
/// What only a reader can do: -r, --tid and --compensate.
void declare_view_filters(cli::Options& options, analysis::ViewOptions& view);
/// All of the above, those of filter_options.h, -Z and --no-args.
void declare_reading_options(cli::Options& options, ReadingOptions& reading);

/// Leaves the warnings in the view, for a command that shows them itself.
std::unique_ptr<analysis::TraceView> open_trace_quietly(const ReadingOptions& reading);
/// The same. `source` is set to the view's own.
std::unique_ptr<analysis::TraceView> open_trace_quietly(const ReadingOptions& reading,
                                                        trace::Source*& source);
/// Opens the trace, and prints the warnings that are known by then.
std::unique_ptr<analysis::TraceView> open_trace(const ReadingOptions& reading);

/// Prints the warnings that are new. Call it after reading, which may have found damage.
void print_warnings(analysis::TraceView& view);

/// For a command whose output is meant to be passed on.
void declare_export_options(cli::Options& options, analysis::ViewOptions& view);

/// Fails if -o names this trace, another, or a file that is write-protected.
void refuse_to_overwrite(const std::string& trace_path, const std::string& output_path);

/// Writes the file of -o, as an `OutputFile`.
void write_export(const std::string& path, const std::function<void(Output&)>& write);

} // namespace tracer::cmds

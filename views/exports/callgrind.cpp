// The Callgrind profile format, for KCachegrind and callgrind_annotate.

#include "analysis/call_edges.h"
#include "trace/version.h"
#include "utils/terminal.h"
#include "utils/text.h"
#include "views/common/labels.h"
#include "views/exports/exports.h"

#include <unordered_map>

namespace tracer::views {
namespace {

/// A name is `(1) name` at first, and then `(1)`. So one that starts with `(` is never misread.
class NameTable {
public:
  std::string operator()(std::string_view name) {
    const auto [entry, is_new] = numbers_.try_emplace(printable(name), numbers_.size() + 1);
    return is_new ? fmt::format("({}) {}", entry->second, entry->first) : fmt::format("({})", entry->second);
  }

private:
  std::unordered_map<std::string, size_t> numbers_;
};

class CallgrindWriter {
public:
  CallgrindWriter(const analysis::TraceView& view, Output& out) : functions_(view.functions()), out_(out) {}

  /// Readers count a function's calls by the edges into it, so the outermost calls need a caller too.
  void write_program(std::string_view name, const std::vector<analysis::CallEdge>& outermost) {
    out_.print("\nob={}\nfl={}\nfn={}\n0 0\n", modules_(name), files_(unknown_file),
               names_(fmt::format("({})", name)));
    write_edges(outermost, 0);
  }

  void write_function(const analysis::FunctionNode& node) {
    out_.put('\n');
    const uint32_t line = write_place(node.function, "");
    out_.print("{} {}\n", line, node.self_time);
    write_edges(node.callees, line);
  }

private:
  static constexpr std::string_view unknown_file = "???";

  void write_edges(const std::vector<analysis::CallEdge>& edges, uint32_t caller_line) {
    for (const analysis::CallEdge& edge : edges) {
      // A resumed call can have time under a caller that never called it. After `calls=0`, readers would take
      // that time for the caller's own.
      if (edge.calls == 0) continue;
      const uint32_t callee_line = write_place(edge.callee, "c");
      out_.print("calls={} {}\n{} {}\n", edge.calls, callee_line, caller_line, edge.time);
    }
  }

  uint32_t write_place(trace::FunctionId function, std::string_view prefix) {
    const analysis::SourceLocation& source = functions_.source(function);
    out_.print("{0}ob={1}\n{0}fl={2}\n{0}fn={3}\n", prefix, modules_(functions_.module_name(function)),
               files_(source.file.empty() ? unknown_file : source.file), names_(functions_.name(function)));
    return source.line;
  }

  const analysis::Functions& functions_;
  Output& out_;
  NameTable modules_;
  NameTable files_;
  NameTable names_;
};

} // namespace

void write_callgrind(analysis::TraceView& view, Output& out) {
  const analysis::CallEdges edges = gather_call_edges(view);
  out.print("# callgrind format\nversion: 1\ncreator: tracer {}\ncmd: {}\npositions: line\n"
            "event: ns : Time in nanoseconds\nevents: ns\nsummary: {}\n",
            version, printable(view.command_line()), edges.total_time);
  CallgrindWriter writer(view, out);
  writer.write_program(program_name(view.catalog()), edges.outermost);
  for (const analysis::FunctionNode& node : edges.functions) writer.write_function(node);
}

} // namespace tracer::views

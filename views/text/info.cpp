#include "views/text/info.h"

#include "analysis/caveats.h"
#include "analysis/module_symbols.h"
#include "trace/process_end.h"
#include "trace/usage_properties.h"
#include "utils/terminal.h"
#include "utils/text.h"
#include "utils/units.h"

#include <algorithm>
#include <cstring>
#include <ctime>
#include <map>
#include <set>
#include <utility>

namespace tracer::views {
namespace {

using trace::Catalog;

constexpr uint64_t second = 1'000'000'000;

void print_title(Output& out, std::string_view title) {
  out.print("# {}\n# {:=>{}}\n", title, "", title.size());
}

void print_fact(Output& out, std::string_view name, std::string_view value) {
  if (!value.empty()) out.print("# {:20}: {}\n", printable(name), printable(value));
}

std::string date_of(uint64_t wall_time) {
  const auto seconds = static_cast<time_t>(wall_time / second);
  tm parts{};
  char text[64];
  if (wall_time == 0 || !localtime_r(&seconds, &parts)) return "";
  return {text, strftime(text, sizeof text, "%a %b %e %H:%M:%S %Y %Z", &parts)};
}

std::string exit_text(const std::optional<trace::SessionEnd>& end) {
  if (!end) return "unknown: the trace has no end";
  if (end->exit_status == trace::SessionEnd::unknown_status)
    return "unknown: tracer was not the program's parent";
  if (end->signal == 0) return fmt::format("exited with code: {}", end->exit_status);
  return fmt::format("terminated by signal: {} ({})", end->signal, strsignal(static_cast<int>(end->signal)));
}

bool is_usage(std::string_view property) { return std::ranges::count(trace::usage_properties, property) > 0; }

void print_system(const analysis::TraceView& view, Output& out) {
  const Catalog& catalog = view.catalog();
  const trace::Session& session = catalog.session;
  print_title(out, "system information");
  print_fact(out, "program version", session.tool_version);
  print_fact(out, "recorded on", date_of(session.start_wall_time));
  print_fact(out, "cmdline", view.command_line());
  print_fact(out, "machine", session.machine);
  print_fact(out, "kernel version", session.kernel);
  print_fact(out, "hostname", session.host_name);
  print_fact(out, "clock", session.clock);
  if (const auto cost = catalog.call_cost)
    print_fact(
        out, "cost of a call",
        fmt::format("{:.1f} ns inside it, {:.1f} ns outside", cost->inside_ps / 1e3, cost->outside_ps / 1e3));
  if (const auto cost = catalog.call_cost; cost && cost->byte_ps + uint64_t{cost->memory_ps} > 0)
    print_fact(
        out, "cost of values",
        fmt::format(
            "{:.1f} ns for arguments, {:.1f} ns for a result, {:.1f} ns more from memory, {:.2f} ns a byte",
            cost->arguments_inside_ps / 1e3 + cost->arguments_outside_ps / 1e3,
            cost->result_inside_ps / 1e3 + cost->result_outside_ps / 1e3, cost->memory_ps / 1e3,
            cost->byte_ps / 1e3));
  std::set<std::pair<std::string_view, std::string_view>> seen; // Each run repeats them.
  for (const auto& [name, value] : catalog.properties)
    if (!is_usage(name) && seen.emplace(name, value).second) print_fact(out, name, value);
}

void print_process(const analysis::TraceView& view, Output& out) {
  constexpr size_t most_listed = 100;
  const Catalog& catalog = view.catalog();
  std::vector<std::string> tasks;
  for (const trace::ThreadInfo& thread : catalog.threads)
    if (tasks.size() < most_listed) tasks.push_back(fmt::format("{}({})", thread.tid, thread.name));
  if (catalog.threads.size() > most_listed) tasks.emplace_back("... (--task lists them all)");
  const bool has_both_times = catalog.end && catalog.end->time > catalog.session.start_time;
  const uint64_t elapsed = has_both_times ? catalog.end->time - catalog.session.start_time
                                          : catalog.last_time - catalog.first_time;

  print_title(out, "process information");
  if (catalog.runs() > 1) print_fact(out, "number of runs", std::to_string(catalog.runs()));
  print_fact(out, "number of tasks", std::to_string(catalog.threads.size()));
  print_fact(out, "task list", join(tasks, ", "));
  print_fact(out, "exit status", exit_text(catalog.end));
  for (const trace::ProcessEnd& end : catalog.process_ends)
    print_fact(out, trace::is_crash(end.signal) ? "crash" : "killed", describe_process_end(end));
  if (catalog.has_times())
    print_fact(out, "elapsed time", fmt::format("{}.{:09} sec", elapsed / second, elapsed % second));
  for (const auto& [name, value] : catalog.properties)
    if (is_usage(name)) print_fact(out, name, value);
  print_fact(out, "calls and events", format_count(view.unfiltered_calls()));
  print_fact(out, "trace size", format_size(catalog.size));
  print_fact(out, "trace format", catalog.format);
}

void print_modules(const Catalog& catalog, Output& out) {
  print_title(out, "modules");
  for (const trace::Module& module : catalog.modules) {
    if (module.path.empty()) continue;
    out.print("# {} ({})\n", printable(module.path),
              module.build_id.empty() ? "no build id" : "build id " + printable(module.build_id));
  }
}

void print_left_out(const analysis::TraceView& view, Output& out) {
  const Catalog& catalog = view.catalog();
  print_title(out, "left out");
  if (catalog.left_out.empty() && catalog.culled.empty()) out.write("# nothing\n");
  for (const std::string& item : list_culled(catalog, view.functions()))
    out.print("# culled: {}\n", printable(item));
  for (const trace::LeftOut& item : catalog.left_out) {
    std::string line = item.kind;
    if (!item.subject.empty()) line += " of " + item.subject;
    if (item.count > 0) line += fmt::format(" ({})", format_count(item.count));
    if (!item.cause.empty()) line += ": " + item.cause;
    if (!item.cure.empty()) line += "; " + item.cure;
    out.print("# {}\n", printable(line));
  }
}

struct SymbolLine {
  analysis::ModuleSymbol symbol;
  std::string name;
  std::string remark = {};
};

/// A module's called functions and its other symbols, in the order of their addresses.
std::vector<SymbolLine> merge_symbols(const analysis::TraceView& view,
                                      std::span<const trace::FunctionId> called,
                                      std::span<const analysis::ModuleSymbol> all) {
  std::vector<SymbolLine> lines;
  std::set<std::pair<uint64_t, std::string_view>> seen;
  // A library call may be known by its GOT slot, or by its PLT entry.
  const auto is_new = [&](const analysis::ModuleSymbol& symbol) {
    return (symbol.is_library_call ? seen.emplace(0, symbol.name) : seen.emplace(symbol.address, "")).second;
  };
  for (const trace::FunctionId id : called) {
    const trace::FunctionInfo& function = view.functions().info(id);
    const analysis::ModuleSymbol symbol{function.address, function.size, function.symbol,
                                        function.kind == trace::FunctionKind::library_call};
    const std::string source = view.functions().source_line(id);
    if (is_new(symbol))
      lines.push_back(
          {symbol, view.functions().name(id), source.empty() ? " called" : " called [" + source + "]"});
  }
  for (const analysis::ModuleSymbol& symbol : all)
    if (is_new(symbol))
      lines.push_back({symbol, binary::demangle(std::string(symbol.name), view.options().naming.demangle)});
  std::ranges::stable_sort(lines, {}, [](const SymbolLine& line) { return line.symbol.address; });
  return lines;
}

void print_symbol_lines(std::span<const SymbolLine> lines, bool are_library_calls, Output& out) {
  size_t index = 0;
  for (const auto& [symbol, name, remark] : lines)
    if (symbol.is_library_call == are_library_calls)
      out.print("[{:2}] {:#x}: {}{}{}\n", index++, symbol.address, printable(name),
                symbol.size == 0 ? "" : fmt::format(" (size: {})", symbol.size), printable(remark));
}

} // namespace

void print_info(const analysis::TraceView& view, Output& out) {
  print_system(view, out);
  out.write("#\n");
  print_process(view, out);
  out.write("#\n");
  print_modules(view.catalog(), out);
  out.write("#\n");
  print_left_out(view, out);
}

void print_tasks(const analysis::TraceView& view, Output& out) {
  constexpr size_t deepest_indent = 32;
  const auto& threads = view.catalog().threads;
  std::map<uint32_t, size_t> depths;
  out.print("#{:>18}{:>12}{:>8}    {:16}{:>11}\n", "TIMESTAMP", "FLAGS", "TID", "TASK", "CALLS");
  for (const trace::ThreadId id : view.threads()) {
    const trace::ThreadInfo& thread = threads[id];
    const auto parent = depths.find(thread.parent_pid);
    const size_t depth =
        depths.emplace(thread.pid, parent == depths.end() ? 0 : parent->second + 1).first->second;
    const std::string_view flags = thread.tid != thread.pid ? "" : depth == 0 ? "FS" : "F";
    const std::string task = std::string(2 * std::min(depth, deepest_indent), ' ') + printable(thread.name);
    out.print("{:14}.{:09}  {:5} [{:7}]  {:16}{:>11}\n", thread.first_time / second,
              thread.first_time % second, flags, thread.tid, task, format_count(thread.calls));
  }
}

void print_symbols(const analysis::TraceView& view, Output& out) {
  const analysis::NamingOptions& naming = view.options().naming;
  std::map<trace::ModuleId, std::vector<trace::FunctionId>> called;
  for (trace::FunctionId id = 0; id < view.functions().size(); ++id)
    called[view.functions().info(id).module].push_back(id);
  std::string_view separator;
  for (const auto& [module, ids] : called) {
    if (view.catalog().modules[module].path.empty()) continue;
    out.write(std::exchange(separator, "\n"));
    print_title(out, printable(view.catalog().modules[module].path));
    const analysis::ModuleSymbols file(view.catalog(), module, {naming.symbol_paths, naming.sysroot});
    const std::vector<analysis::ModuleSymbol> symbols = file.all();
    if (symbols.empty())
      out.write(
          "# Its file is missing or has changed. For the symbols that weren't called, use --with-syms.\n");
    const std::vector<SymbolLine> lines = merge_symbols(view, ids, symbols);
    out.write("Normal symbols\n==============\n");
    print_symbol_lines(lines, false, out);
    out.write("\n\nDynamic symbols\n===============\n");
    print_symbol_lines(lines, true, out);
  }
}

} // namespace tracer::views

#include "cmds/shared/event_options.h"

#include "binary/libraries.h"
#include "binary/sdt_probes.h"
#include "cmds/cli/command.h"
#include "recorder/kernel/tracing_instance.h"
#include "recorder/remote/remote_program.h"
#include "utils/terminal.h"
#include "utils/text.h"

namespace tracer::cmds {
namespace {

void add_events(std::string_view text, recorder::RecordOptions& record) {
  for (std::string_view rule : select::split_rules(text)) {
    const size_t at = rule.rfind('@');
    const std::string place = at == std::string_view::npos ? "" : lowercase(rule.substr(at + 1));
    std::string pattern(rule.substr(0, at));
    if (pattern.empty() || (at != std::string_view::npos && place != "kernel" && place != "k"))
      fail("'{}' is neither PROVIDER:NAME for a probe, nor SYSTEM:NAME@kernel for a tracepoint", rule);
    if (place.empty()) {
      // Those of uftrace's events are recorded anyway.
      if (!pattern.starts_with("linux:")) record.events.probes.push_back(pattern);
      continue;
    }
    for (size_t dot; (dot = pattern.find(".*")) != std::string::npos;) pattern.erase(dot, 1);
    record.events.kernel.events.push_back(pattern);
  }
  record.program.is_patched |= !record.events.probes.empty();
}

void add_watches(std::string_view text, recorder::EventOptions& events) {
  constexpr std::string_view prefix = "var:";
  for (const std::string_view point : select::split_rules(text)) {
    if (lowercase(point) == "cpu")
      events.watches_cpu = true;
    else if (!point.starts_with(prefix) || point == prefix || point.ends_with(':'))
      fail("'{}' can't be watched: write cpu, or var:NAME for a variable", point);
    else if (std::ranges::count(events.variables, point.substr(prefix.size())) == 0)
      events.variables.emplace_back(point.substr(prefix.size()));
  }
}

} // namespace

void declare_event_options(cli::Options& options, recorder::RecordOptions& record, bool& lists_events) {
  recorder::KernelOptions& kernel = record.events.kernel;
  options.section("Events and the kernel");
  options.value(
      "-E,--Event,--event", "EVENT", [&](const std::string& text) { add_events(text, record); },
      "Record SDT probes, as in python:.*, or tracepoints, as in sched:*@kernel");
  options.flag("--list-event", lists_events, "List those, and don't run the program");
  options.value(
      "-W,--watch", "POINT", [&](const std::string& text) { add_watches(text, record.events); },
      "Record each change of `cpu`, or of the variable in var:NAME");
  options.flag(
      "-k,--kernel", [&] { kernel.depth = std::max(kernel.depth, 1U); },
      "Record system calls and page faults. It needs root");
  options.value(
      "-K,--kernel-depth", "DEPTH",
      [&](const std::string& text) { kernel.depth = select::parse_depth(text); },
      "The same with the kernel's calls beneath them, to this depth");
  const auto set_buffer = [&](const std::string& text) {
    constexpr uint64_t largest = uint64_t{4} << 30;
    kernel.buffer_size = parse_size(text);
    if (kernel.buffer_size == 0 || kernel.buffer_size > largest)
      fail("{} is out of range: give up to 4G", text);
  };
  options.value("--kernel-buffer", "SIZE", set_buffer, "The size of the kernel's buffer for each CPU");
}

void declare_kernel_filters(cli::Options& options, select::FilterOptions& filters) {
  options.flag("--kernel-full", filters.outer_system_calls,
               "Also show interrupts, and the kernel's work outside all traced calls");
  options.off_flag("--kernel-only", filters.user_functions, "Show only the kernel's functions");
}

void check_event_options(const recorder::RecordOptions& record, const recorder::Program& program) {
  cli::check_usage([&] {
    for (const std::string& pattern : record.events.probes)
      select::compile({"-E", pattern, "", {}}, record.filters.syntax);
  });
  if (!record.events.kernel.is_wanted()) return;
  if (record.clock == abi::Clock::none)
    throw cli::UsageError("the kernel's events need a clock: leave out --clock none");
  if (!program.emulator.empty())
    fail("the kernel would show the calls of {}, and not of {}. Record on a board, with --remote",
         file_name(program.emulator), program.path);
}

int list_events(recorder::ProgramOptions options, const Display& display) {
  options.force = true;
  const bool is_remote = !options.remote.host.empty();
  const recorder::Program program =
      is_remote ? recorder::remote::deploy_program(options) : recorder::examine_program(options);
  std::vector<binary::ElfFile> files;
  if (program.is_elf) {
    const char* library_path = getenv("LD_LIBRARY_PATH");
    binary::ElfFile own(program.desk_path);
    files = find_needed_libraries(own, {program.sysroot, library_path ? library_path : ""}).found;
    files.insert(files.begin(), std::move(own));
  }
  std::vector<std::string> lines;
  for (const binary::ElfFile& file : files)
    if (!recorder::is_never_patched(file_name(file.path())))
      for (const binary::SdtProbe& probe : binary::read_sdt_probes(file))
        lines.push_back(fmt::format("[SDT event] {} {}", probe.name, probe.arguments));
  if (lines.empty()) note("{} has no SDT probes, and nor do the libraries that it needs", program.path);
  for (const std::string& name : is_remote ? std::vector<std::string>() : recorder::list_tracepoints())
    lines.push_back("[kernel event] " + name);
  Pager pager(display);
  for (const std::string& line : lines) pager.out().print("{}\n", printable(line));
  pager.finish();
  return 0;
}

} // namespace tracer::cmds

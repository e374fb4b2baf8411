#include "recorder/session/summary.h"

#include "trace/process_end.h"
#include "utils/process.h"
#include "utils/terminal.h"
#include "utils/units.h"

#include <sys/resource.h>

namespace tracer::recorder {
namespace {

void print_death(std::string text, const Death& death) {
  for (const Death::Stack& stack : death.stacks) {
    const bool is_singled_out = stack.tid == death.end.crashed_tid && death.thread_count > 1;
    const char* remark = death.end.is_guess ? ", which probably crashed" : ", which crashed";
    text +=
        fmt::format("\nopen calls in thread {}{}, innermost first:", stack.tid, is_singled_out ? remark : "");
    for (const std::string& name : stack.innermost_names) text += "\n  " + printable(name);
    if (const size_t more = stack.depth - stack.innermost_names.size())
      text += "\n  and " + format_count(more, "more call");
  }
  if (const size_t more = death.thread_count - death.stacks.size())
    text += fmt::format("\nand in {}", format_count(more, "more thread"));
  print_message(text);
}

void print_deaths(const Program& program, const Deaths& deaths) {
  for (const Death& child : deaths.crashed_children)
    print_death(printable(trace::describe_process_end(child.end)), child);
  if (const uint64_t more = deaths.crashed_child_count - deaths.crashed_children.size())
    note("{} crashed: `tracer info` lists them", format_count(more, "more process"));
  if (const std::optional<Death>& own = deaths.program)
    print_death(
        fmt::format("{} was ended by {}", printable(program.path), trace::describe_signal(own->end.signal)),
        *own);
}

void print_omission(const trace::LeftOut& omission) {
  const std::string count = omission.count ? format_count(omission.count) : "";
  const std::string detail = omission.subject.empty() ? count
                             : omission.count > 1     ? fmt::format("{}, such as {}", count, omission.subject)
                                                      : omission.subject;
  note("left out {}{}: {}{}{}", omission.kind, detail.empty() ? "" : fmt::format(" ({})", printable(detail)),
       omission.cause, omission.cure.empty() ? "" : "; ", omission.cure);
}

/// As the command that sets it, or nothing. The program has inherited ours.
std::string memory_limit() {
  for (const auto& [resource, option] : {std::pair(RLIMIT_AS, 'v'), std::pair(RLIMIT_DATA, 'd')}) {
    constexpr rlim_t ample = rlim_t{1} << 30;
    if (rlimit limit = {}; getrlimit(resource, &limit) == 0 && limit.rlim_cur < ample)
      return fmt::format("`ulimit -{} {}`", option, limit.rlim_cur / 1024);
  }
  return "";
}

} // namespace

void announce_emulator(const Program& program) {
  if (program.emulator.empty()) return;
  note("{} is for {}: running it under {}, with the libraries in {}. Times are the emulator's", program.path,
       machine_name(program.machine), program.emulator.substr(program.emulator.rfind('/') + 1),
       program.sysroot);
}

void print_problems(const Program& program, const Outcome& outcome) {
  print_deaths(program, outcome.deaths);
  if (!outcome.patch_summary.empty()) note("{}", outcome.patch_summary);
  for (const trace::LeftOut& omission : outcome.left_out) print_omission(omission);
  if (outcome.culled_functions)
    note("culled {}: `tracer info` says which, and from when",
         format_count(outcome.culled_functions, "function"));
  for (const std::string& warning : outcome.warnings) warn("{}", warning);
  if (!outcome.attachment.problem.empty()) warn("process {}: {}", program.pid, outcome.attachment.problem);
}

void explain_empty_trace(const Program& program, const RecordOptions& options, const Outcome& outcome) {
  if (program.pid) {
    if (outcome.calls == 0 && outcome.attachment.has_attached)
      warn("process {} made no traced call meanwhile. If it wasn't built with -pg, add `-P .`", program.pid);
    return;
  }
  // A shell has a thread in the trace as soon as it starts a command.
  const bool has_traced = outcome.threads > 0 && outcome.functions > 0;
  if (has_traced || !outcome.patch_summary.empty() || !outcome.left_out.empty()) return;
  const std::string limit = program.remote ? "" : memory_limit();
  const bool is_known_to_be_instrumented = program.is_elf && !options.program.force;
  if (!limit.empty())
    warn("no call was traced. Memory is limited by {}, which may leave no room for tracer's runtime", limit);
  else if (outcome.status.code == not_found_status)
    warn("{} exited with 127 before any traced call, as when a library or a command is missing",
         program.path);
  else if (outcome.status.number() != 0)
    warn("{} ended with status {} before any traced call", program.path, outcome.status.number());
  else if (!outcome.has_loaded_runtime)
    warn("tracer's runtime wasn't loaded into {}, as happens if it or its interpreter is setuid, or "
         "static and stripped",
         program.path);
  else if (is_known_to_be_instrumented)
    warn("{} has instrumented functions, but none ran while tracing was on", program.path);
  else
    warn("no instrumented function ran. Was the program built with -pg?");
}

void print_totals(const Outcome& outcome, const std::string& path) {
  const std::string processes =
      outcome.processes > outcome.runs ? " of " + format_count(outcome.processes, "process") : "";
  note("recorded {} in {}{}{} to {} ({})", format_count(outcome.calls, "call"),
       format_count(outcome.threads, "thread"), processes,
       outcome.runs > 1 ? " over " + format_count(outcome.runs, "run") : "", path,
       format_size(outcome.bytes));
  if (outcome.waits.count)
    note("the program spent {} for the recorder, shown as tracer:wait", outcome.waits.text());
  constexpr uint64_t too_many_to_read = 100'000;
  note("next: tracer {}{}", outcome.calls > too_many_to_read ? "report" : "replay",
       path == "tracer.data" ? "" : " -d " + shell_quoted({path}));
}

} // namespace tracer::recorder

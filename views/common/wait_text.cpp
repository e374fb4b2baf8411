#include "views/common/wait_text.h"

#include "analysis/locks/deadlocks.h"
#include "utils/terminal.h"
#include "utils/units.h"

namespace tracer::views {
namespace {

std::string name_thread(const analysis::TraceView& view, trace::ThreadId id) {
  const trace::Thread& thread = view.catalog().threads[id];
  return fmt::format("thread {}{}[{}]", thread.name, thread.name.empty() ? "" : " ", thread.tid);
}

std::vector<std::string> names_in(const analysis::TraceView& view, const analysis::CallPath& path) {
  std::vector<std::string> names;
  for (const trace::FunctionId function : path.functions) names.push_back(view.functions().name(function));
  return names;
}

/// ` in ... > f() > g()`, or nothing.
std::string describe_calls(const std::vector<std::string>& names, bool has_more_callers) {
  std::string text;
  for (const std::string& name : names) {
    text += !text.empty() ? " > " : has_more_callers ? " in ... > " : " in ";
    text += name.ends_with(')') ? name : name + "()";
  }
  return text;
}

std::string describe_wait(const analysis::TraceView& view, const analysis::Wait& wait) {
  const char* verb = is_unfinished(wait.outcome)                     ? "waiting"
                     : wait.outcome == trace::WaitOutcome::timed_out ? "timed out"
                                                                     : "waited";
  const std::string start = fmt::format("{} on {}", verb, object_name(wait));
  if (wait.other == trace::Wait::nobody)
    return is_lock(wait.kind) ? start + ", whose holder is unknown" : start;
  if (!is_lock(wait.kind)) return fmt::format("{}, woken by {}", start, describe_other(view, wait));
  const uint64_t held = wait.other_end - wait.other_start;
  const std::string part =
      held < wait.duration() / 2 ? fmt::format(" for {} of that", format_duration(held)) : "";
  return fmt::format("{}, held{} by {}", start, part, describe_other(view, wait));
}

std::string describe_blocked(const analysis::TraceView& view,
                             std::span<const analysis::BlockedThread> threads) {
  constexpr size_t most_listed = 20;
  std::string lines;
  for (const auto& [wait, calls] : threads.first(std::min(threads.size(), most_listed))) {
    const std::string holder = wait.other == trace::Wait::nobody ? ""
                               : wait.other == wait.thread       ? ", which it holds itself"
                                                           : ", held by " + name_thread(view, wait.other);
    lines += "\n  " + printable(fmt::format("{}{} waits on {}{}", name_thread(view, wait.thread),
                                            describe_calls(names_in(view, calls), calls.has_more_callers),
                                            object_name(wait), holder));
  }
  if (threads.size() > most_listed)
    lines += "\n  and " + format_count(threads.size() - most_listed, "more thread");
  return lines;
}

} // namespace

std::string_view keyword(trace::WaitKind kind) {
  using enum trace::WaitKind;
  switch (kind) {
  case mutex: return "mutex";
  case read_lock:
  case write_lock: return "rwlock";
  case spin_lock: return "spinlock";
  case condition: return "condition";
  case semaphore: return "semaphore";
  case futex: break;
  }
  return "futex";
}

std::string object_name(const trace::Wait& wait) {
  return wait.name.empty() ? fmt::format("the {} at {:#x}", keyword(wait.kind), wait.address) : wait.name;
}

std::vector<std::string> other_call_names(const analysis::TraceView& view, const analysis::Wait& wait) {
  const std::string& fallback = wait.other_function;
  const bool is_telling = !fallback.empty() && !fallback.starts_with("std::") && !fallback.starts_with("__g");
  if (wait.other_calls.functions.empty() && is_telling) return {fallback};
  return names_in(view, wait.other_calls);
}

std::string describe_other(const analysis::TraceView& view, const analysis::Wait& wait) {
  return name_thread(view, wait.other) +
         describe_calls(other_call_names(view, wait), wait.other_calls.has_more_callers);
}

std::string describe_waits(const analysis::TraceView& view, std::span<const analysis::Wait> waits) {
  std::string text;
  for (const analysis::Wait& wait : waits)
    text += (text.empty() ? "" : "; then ") + describe_wait(view, wait);
  return text;
}

std::vector<std::string> describe_deadlocks(analysis::TraceView& view) {
  const analysis::Deadlocks deadlocks = analysis::find_deadlocks(view);
  std::vector<std::string> texts;
  for (const std::vector<analysis::BlockedThread>& cycle : deadlocks.cycles)
    texts.push_back("the recording ended in a deadlock:" + describe_blocked(view, cycle));
  if (!deadlocks.suspects.empty())
    texts.push_back("the recording may have ended in a deadlock, on locks whose holders are unknown:" +
                    describe_blocked(view, deadlocks.suspects));
  return texts;
}

} // namespace tracer::views

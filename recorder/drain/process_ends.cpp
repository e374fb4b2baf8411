#include "recorder/drain/process_ends.h"

#include "trace/process_end.h"

namespace tracer::recorder {
namespace {

constexpr size_t most_remembered_processes = 1024;

} // namespace

std::deque<ProcessEnds::EndedProcess>::iterator ProcessEnds::find(uint32_t pid) {
  return std::ranges::find(ended_, pid, [](const EndedProcess& process) { return process.end.pid; });
}

void ProcessEnds::add_thread(const Thread& thread, uint64_t time) {
  constexpr size_t most_calls = 20;
  const std::span<const Frame> calls = thread.open_calls();
  if (calls.empty()) return;
  auto process = find(thread.pid());
  if (process == ended_.end()) {
    if (ended_.size() == most_remembered_processes) ended_.pop_front();
    process = ended_.insert(ended_.end(), {thread.parent_pid(), round_, {thread.pid(), thread.name()}});
  }
  process->round = round_;
  if (thread.tid() == thread.pid()) process->end.name = thread.name();
  process->end.time = std::max(process->end.time, time);
  LastMoments last{thread.tid(),       {},
                   calls.size(),       functions_.name_of(calls.back().function),
                   thread.last_time(), thread.last_switches()};
  for (size_t i = calls.size(); i > 0 && last.innermost_calls.size() < most_calls; i--)
    last.innermost_calls.push_back(calls[i - 1].function);
  process->threads.push_back(std::move(last));
}

void ProcessEnds::forget(uint32_t pid) {
  if (const auto process = find(pid); process != ended_.end()) ended_.erase(process);
}

void ProcessEnds::add_signal(const abi::Signalled& report, bool is_program, uint64_t now) {
  signals_.push_back({report, is_program, now, round_});
}

void ProcessEnds::settle() {
  for (; !signals_.empty() && signals_.front().round < round_; signals_.pop_front()) write(signals_.front());
  round_++;
}

/// A child vanishes when it is waited for. So it is one that has only just done so, and not of its own will.
std::deque<ProcessEnds::EndedProcess>::iterator ProcessEnds::find_child_for(const PendingSignal& signal) {
  return std::ranges::find_if(ended_, [&](const EndedProcess& process) {
    return process.parent_pid == signal.report.pid && process.round + 1 >= signal.round &&
           std::ranges::none_of(process.threads, &LastMoments::is_exiting);
  });
}

Death ProcessEnds::name_calls(const EndedProcess& process) const {
  constexpr size_t most_threads = 3;
  Death death{process.end, {}, process.threads.size()};
  for (const LastMoments& thread :
       std::span(process.threads).first(std::min(death.thread_count, most_threads))) {
    Death::Stack& stack =
        death.stacks.emplace_back(Death::Stack{thread.tid, thread.innermost_calls, {}, thread.depth});
    for (const trace::FunctionId call : thread.innermost_calls)
      stack.innermost_names.push_back(functions_.name_of(call));
  }
  return death;
}

void ProcessEnds::write(const PendingSignal& signal) {
  constexpr size_t most_children = 3;
  const abi::Signalled& report = signal.report;
  const bool is_crash = trace::is_crash(report.signal);
  EndedProcess process{0, 0, {.pid = report.pid, .name = "", .time = signal.time}};
  if (const auto found = report.is_parents_pid ? find_child_for(signal) : find(report.pid);
      found != ended_.end()) {
    process = std::move(*found);
    ended_.erase(found);
  } else if (report.is_parents_pid || !(is_crash || signal.is_program)) {
    return; // Such as a `yes` whose pipe was closed.
  } else if (std::ranges::find(written_pids_, report.pid) != written_pids_.end()) {
    return;
  }
  if (written_pids_.size() == most_remembered_processes) written_pids_.pop_front();
  written_pids_.push_back(process.end.pid);
  process.end.signal = report.signal;
  sort_by_suspicion(process.threads, report.signal);
  if (is_crash && !process.threads.empty()) {
    process.end.crashed_tid = process.threads.front().tid;
    process.end.is_guess = process.threads.size() > 1 && !process.threads.front().is_raising();
  }
  writer_.write(process.end);
  if (signal.is_program)
    deaths_.program = name_calls(process);
  else if (is_crash && deaths_.crashed_child_count++ < most_children)
    deaths_.crashed_children.push_back(name_calls(process));
}

} // namespace tracer::recorder

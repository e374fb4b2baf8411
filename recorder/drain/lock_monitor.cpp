#include "recorder/drain/lock_monitor.h"

namespace tracer::recorder {
namespace {

constexpr size_t most_abandoned_holds = 256;
constexpr size_t longest_lock_name = 1024;

std::string function_starting_at(const AddressNames& names, uint64_t address) {
  std::string name(names.name_at(address));
  if (name.empty()) name = names.name_at(address + 1); // In Thumb code.
  return name.substr(0, longest_lock_name);
}

/// Rust's locks make a call only to sleep or to wake.
trace::WaitKind kind_of_futex(std::string_view caller) {
  using enum trace::WaitKind;
  if (!caller.starts_with("std::sys")) return futex;
  return caller.ends_with("Mutex::lock_contended")     ? mutex
         : caller.ends_with("RwLock::read_contended")  ? read_lock
         : caller.ends_with("RwLock::write_contended") ? write_lock
         : caller.find("Condvar::") != caller.npos     ? condition
                                                       : futex;
}

} // namespace

ThreadLocks& LockMonitor::add_thread(const std::shared_ptr<TracedProcess>& process, trace::ThreadId thread) {
  ProcessLocks& locks = processes_.try_emplace(process.get(), ProcessLocks{process}).first->second;
  return locks.threads.emplace_back(locks.round, process->edges(), controller_.gaps(), thread);
}

void LockMonitor::end_thread(const TracedProcess& process, ThreadLocks& thread) {
  ProcessLocks& locks = processes_.at(&process);
  if (const Waiter* waiter = thread.waiter()) locks.cut_off.push_back(*waiter);
  std::ranges::copy(thread.open_holds(), std::back_inserter(locks.abandoned));
  locks.threads.remove_if([&](const ThreadLocks& each) { return &each == &thread; });
  if (!locks.threads.empty()) return;
  std::ranges::copy(std::exchange(locks.cut_off, {}), std::back_inserter(locks.round.ended));
  end_round(locks);
  write_holds(locks);
  processes_.erase(&process);
}

void LockMonitor::end_round() {
  for (auto& [key, process] : processes_) end_round(process);
  const FlightRecorder* flight_recorder = stages_.flight_recorder;
  if (!flight_recorder) return log_.write_full_blocks(stages_.writer, controller_.check_room());
  log_.keep_latest(flight_recorder->ring_size());
  if (std::exchange(snapshots_seen_, flight_recorder->snapshots()) != flight_recorder->snapshots())
    write_all();
}

void LockMonitor::end_round(ProcessLocks& process) {
  LockRound& round = process.round;
  if (process.cut_off.empty() && round.ended.empty())
    while (process.abandoned.size() > most_abandoned_holds) process.abandoned.pop_front();
  if (round.holds.empty() && round.wakes.empty() && round.ended.empty()) return;

  std::vector<Waiter*> waiting;
  for (ThreadLocks& thread : process.threads)
    if (Waiter* waiter = thread.waiter()) waiting.push_back(waiter);
  for (Waiter& waiter : process.cut_off) waiting.push_back(&waiter);
  for (Waiter* waiter : waiting) classify(process, *waiter);
  for (Waiter& waiter : round.ended) classify(process, waiter);
  const bool has_failures = std::ranges::any_of(round.ended, [](const Waiter& waiter) {
    return is_unfinished(waiter.outcome) ||
           (is_lock(waiter.kind) && waiter.outcome != trace::WaitOutcome::ended);
  });
  for (CausedWait& caused :
       find_causes(round, waiting, has_failures ? open_holds(process) : std::vector<Hold>()))
    write(process, std::move(caused));
  for (const Hold& hold : round.holds)
    if (hold.start != Hold::unknown_start && !hold.is_nested) process.totals.add(hold);
  round.holds.clear();
  round.ended.clear();
}

void LockMonitor::classify(ProcessLocks& process, Waiter& waiter) {
  if (waiter.kind != trace::WaitKind::futex) return;
  const auto [entry, is_new] = process.futex_kinds.try_emplace(waiter.caller);
  if (is_new) entry->second = kind_of_futex(function_starting_at(process.process->names(), waiter.caller));
  waiter.kind = entry->second;
}

std::vector<Hold> LockMonitor::open_holds(const ProcessLocks& process) const {
  const auto hides_releases = [](const Edge& edge) { return edge.flags & lock_entry && edge.flags & culled; };
  if (stages_.cull_policy && std::ranges::any_of(process.process->edges(), hides_releases)) return {};
  std::vector<Hold> holds(process.abandoned.begin(), process.abandoned.end());
  for (const ThreadLocks& thread : process.threads)
    std::ranges::copy(thread.open_holds(), std::back_inserter(holds));
  return holds;
}

void LockMonitor::write(ProcessLocks& process, CausedWait caused) {
  trace::Wait& wait = caused.wait;
  const bool is_too_short = wait.end - wait.start < stages_.selection.options().min_duration;
  if ((is_too_short && !is_unfinished(wait.outcome)) || !stages_.tracing.is_on(wait.start)) return;
  if (process.names.size() == HoldTotals::most_locks) {
    write_holds(process);
    process.names.clear();
    process.totals = {};
  }
  const AddressNames& names = process.process->names();
  const auto [name, is_new] = process.names.try_emplace(wait.address);
  if (is_new) {
    name->second = names.name_at(wait.address).substr(0, longest_lock_name);
    process.totals.follow(wait.address);
  }
  wait.name = name->second;
  if (stages_.selection.is_active()) wait.other_function = function_starting_at(names, caused.other_caller);
  log_.add(wait);
}

void LockMonitor::write_holds(ProcessLocks& process) {
  for (const auto& [address, name] : process.names)
    if (const auto totals = std::exchange(process.totals.follow(address), {address}); totals.count > 0)
      log_.add(trace::LockHolds{process.process->pid(), address, totals.count, totals.total, totals.longest});
}

void LockMonitor::write_all() {
  for (auto& [key, process] : processes_) write_holds(process);
  log_.write_all(stages_.writer, controller_.check_room());
}

void LockMonitor::flush() {
  if (!stages_.flight_recorder) write_all();
}

void LockMonitor::finish() { write_all(); }

} // namespace tracer::recorder

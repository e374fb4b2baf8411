#include "recorder/drain/collector.h"

#include "utils/error.h"

#include <queue>

namespace tracer::recorder {
namespace {

constexpr uint64_t flush_interval = 500'000'000;

} // namespace

Collector::Collector(Host& host, Target& target, Clock& clock, Plan& plan, Controller& controller,
                     select::Selection& selection, trace::Writer& writer, trace::Omissions& omissions,
                     uint64_t start_time)
    : host_(host), target_(target), clock_(clock), plan_(plan), controller_(controller), writer_(writer),
      omissions_(omissions), stages_{plan.cull_policy(),
                                     selection,
                                     controller.flight_recorder(),
                                     writer,
                                     plan.functions(),
                                     plan.attachments(),
                                     controller.waits(),
                                     controller.tracing(),
                                     controller.shows_events(),
                                     clock.kind() == abi::Clock::none ? std::optional(start_time)
                                                                      : std::nullopt},
      tasks_(host, plan,
             [this](std::shared_ptr<TracedProcess> process, const abi::Message::Thread& description) {
               return std::make_unique<Thread>(host_, clock_, controller_, stages_, fork_points_,
                                               lock_monitor_, std::move(process), description);
             }) {
  memory_.session().is_planning = true;
}

void Collector::watch_schedule() {
  try {
    target_.watch_schedule();
    has_perf_ = true;
  } catch (const Error& error) {
    omissions_.add({"schedule events", 0, "", error.what(),
                    ScheduleWatch::cure_for(error.what()) + ", or pass --no-sched"});
  }
}

/// The order matters. A thread that had exited before the horizon was read has no later event. And the thread
/// and the edge of any event before the horizon have been announced by the time that the channels are served.
void Collector::work(bool holds_events) {
  const uint32_t spare_slots = controller_.spare_slots();
  const bool slot_is_wanted = __atomic_exchange_n(&memory_.session().wants_slot, 0U, __ATOMIC_ACQ_REL) ||
                              (spare_slots && can_add_slots_ && memory_.free_slots() < spare_slots / 2);
  const bool has_checked_all = check_exits(slot_is_wanted);
  tasks_.begin_reaping();
  const uint64_t horizon = clock_.calibrate();
  controller_.set_tick_length(clock_.tick_length());
  controller_.end_delay_if_due(horizon);
  // The spare ones must be there before the program gets its first answer.
  if (slot_is_wanted && tasks_.threads_seen() == 0) offer_slots();
  serve();
  if (holds_events || !new_stacks_.empty()) {
    if (slot_is_wanted) store_release(memory_.session().wants_slot, 1U);
    return;
  }

  constexpr size_t most_held_switches = 1 << 16;
  std::ranges::copy(target_.collect_switches(), std::back_inserter(early_switches_));
  if (kernel_ || slot_is_wanted || process_ends_.is_waiting() || early_switches_.size() > most_held_switches)
    controller_.drain_soon();
  if (!controller_.is_drain_due(horizon)) return;
  drain(tasks_.threads(), horizon);
  lock_monitor_.end_round();
  tasks_.pass_on_names();
  tasks_.reap([this](const EndedThread& ended) { end_thread(ended); });
  if (has_checked_all) process_ends_.settle();
  if (slot_is_wanted) offer_slots();
  if (horizon < next_flush_) return;
  next_flush_ = horizon + flush_interval;
  flush(std::min(horizon, controller_.cutoff()));
}

/// Says for how many seconds a process is to wait for a recorder that plans. A program that has yet to start
/// loses little by waiting, so that time counts as planning too.
void Collector::serve() {
  constexpr uint32_t until_answered = 3600;
  abi::Session& session = memory_.session();
  doorbell_served_ = memory_.doorbell();
  store_release(session.is_planning, plan_.is_answer_on_its_way() ? until_answered : 1);
  tasks_.serve();
  std::ranges::move(target_.take_stacks(), std::back_inserter(new_stacks_));
  if (!new_stacks_.empty() && (session.has_ended || plan_.is_ready_for(new_stacks_)))
    for (const StackCopy& stack : std::exchange(new_stacks_, {})) tasks_.adopt(stack);
  store_release(session.is_planning,
                plan_.is_answer_on_its_way() ? until_answered : session.next_serial == 0);
}

void Collector::flush(uint64_t time) {
  // A thread can be pre-empted between reading the clock and writing its event.
  const uint64_t settled = time - std::min(time, flush_interval);
  uint64_t earliest_needed = settled;
  for (Thread* thread : tasks_.threads()) {
    earliest_needed = std::min(earliest_needed, thread->catch_up(settled));
    thread->flush();
  }
  lock_monitor_.flush();
  writer_.flush();
  if (!stages_.flight_recorder && tasks_.threads_seen() > 0) controller_.write_heartbeat_if_due(time);
  controller_.tracing().forget_before(earliest_needed);
}

/// Returns whether it has asked about every thread. Without perf, a killed thread's calls last until it was
/// last seen alive, so the checks are as frequent as they can cheaply be.
bool Collector::check_exits(bool slot_is_wanted) {
  const uint64_t now = host_.now();
  for (const abi::Signalled& report : target_.collect_signalled())
    process_ends_.add_signal(report, false, now);
  const bool is_due = now >= next_exit_check_;
  const bool checks_all = is_due || slot_is_wanted || process_ends_.is_waiting();
  tasks_.find_exited(checks_all);
  if (!is_due) return checks_all;
  constexpr uint64_t usual_interval = 100'000'000;
  constexpr uint64_t interval_for_each_thread = 500'000;
  next_exit_check_ =
      now + (has_perf_ ? usual_interval
                       : std::min(interval_for_each_thread * tasks_.thread_count(), usual_interval));
  if (!has_perf_) tasks_.note_living();
  return true;
}

void Collector::program_has_ended(uint32_t pid, uint32_t signal) {
  program_pid_ = pid;
  if (stages_.flight_recorder) stages_.flight_recorder->keep_ended_threads();
  program_end_ = host_.now();
  next_exit_check_ = 0;
  controller_.drain_soon();
  if (signal) process_ends_.add_signal({pid, signal, false}, true, program_end_);
}

uint64_t Collector::finish() {
  memory_.end_session();
  store_release(memory_.session().retention.is_lazy, 0U);
  work();
  if (memory_.is_in_use()) recording_end_ = host_.now();
  tasks_.mark_all_exited();
  work();
  while (process_ends_.is_waiting()) process_ends_.settle();
  const uint64_t end = recording_end_ ? recording_end_ : program_end_;
  totals_.pseudo_calls += controller_.finish(controller_.cutoff() < end);
  lock_monitor_.finish();
  report_losses();
  writer_.flush();
  return totals_.pseudo_calls;
}

/// Threads take turns in order of time, as far as that matters: for a fork, or a fiber that changes threads.
void Collector::drain(const std::vector<Thread*>& threads, uint64_t horizon) {
  route_switches(threads, horizon);
  if (kernel_) route_kernel_steps(threads, horizon);
  // An event that is taken here can bring the cutoff forward.
  const auto until = [&] { return std::min(horizon, controller_.cutoff()); };
  using Turn = std::pair<uint64_t, Thread*>;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
  const auto wait_for_turn = [&](Thread* thread) {
    if (const uint64_t time = thread->next_time(horizon); time < until()) turns.emplace(time, thread);
  };
  std::ranges::for_each(threads, wait_for_turn);

  while (!turns.empty()) {
    Thread* thread = turns.top().second;
    turns.pop();
    const uint32_t batch = batch_size(threads);
    thread->drain(horizon, turns.empty() ? Thread::never : turns.top().first, batch);
    wait_for_turn(thread);
    // The backlogs can be long, and a request mustn't wait for them.
    if (memory_.session().drops && memory_.doorbell() != doorbell_served_) serve();
  }
  for (Thread* thread : threads) {
    thread->write_waits(until());
    thread->begin_long_wait(until());
  }
}

/// Near the limit on the trace's size, events are written out at once, and fewer are taken at a time.
uint32_t Collector::batch_size(const std::vector<Thread*>& threads) {
  constexpr uint32_t usual = abi::ring_words / 16;
  constexpr uint64_t most_held_by_a_thread = 1 << 20;
  constexpr uint64_t most_bytes_for_an_event = 16;
  if (controller_.check_room() / threads.size() > most_held_by_a_thread) return usual;
  for (Thread* thread : threads) thread->flush_events();
  writer_.flush();
  return static_cast<uint32_t>(
      std::min<uint64_t>(controller_.check_room() / most_bytes_for_an_event + 1, usual));
}

/// Only those before the horizon: a later one's thread may not have been served, and the switch before it may
/// be in the buffer of a CPU that was read a moment too soon.
void Collector::route_switches(const std::vector<Thread*>& threads, uint64_t horizon) {
  std::vector<ContextSwitch> switches = std::exchange(early_switches_, {});
  std::ranges::stable_sort(switches, {}, &ContextSwitch::time);
  if (switches.empty()) return;
  std::unordered_map<uint32_t, Thread*> by_tid;
  for (Thread* thread : threads) by_tid[thread->tid()] = thread;
  for (const ContextSwitch& change : switches)
    if (change.time >= horizon)
      early_switches_.push_back(change);
    else if (const auto thread = by_tid.find(change.tid); thread != by_tid.end())
      thread->second->add_switch(change);
}

/// After an exec two threads have one tid. What came before a thread's first event is left out.
void Collector::route_kernel_steps(const std::vector<Thread*>& threads, uint64_t horizon) {
  std::map<std::pair<uint32_t, uint64_t>, Thread*> by_start;
  for (Thread* thread : threads) by_start[{thread->tid(), thread->start_time(horizon)}] = thread;
  for (KernelStep& step : kernel_->collect(horizon)) {
    auto owner = by_start.upper_bound({step.tid, step.time});
    if (owner != by_start.begin() && (--owner)->first.first == step.tid && step.time < controller_.cutoff())
      owner->second->add_kernel_step(std::move(step));
  }
}

/// Open calls last until their thread's end, or else for as long as it is known to have lived.
void Collector::end_thread(const EndedThread& ended) {
  Thread& thread = ended.thread;
  const bool ended_with_program = program_end_ && thread.pid() == program_pid_ && !ended.has_called_exec;
  uint64_t end = thread.last_switches().end;
  if (end < thread.last_time() || !end)
    end = ended_with_program ? program_end_
                             : std::max({ended.time_seen_alive, recording_end_, thread.last_time()});
  if (ended.has_called_exec)
    process_ends_.forget(thread.pid());
  else
    process_ends_.add_thread(thread, stages_.fixed_time.value_or(end));
  totals_ += thread.end(std::min(end, controller_.cutoff()));
  if (stages_.fixed_time && thread.has_run_fiber() && ++fiber_runners_[thread.pid()] == 2)
    omissions_.add({"the order of events across threads", 0, "",
                    "with --clock none, a fiber that changes threads may show under the wrong callers",
                    "record with a clock"});
}

void Collector::offer_slots() {
  abi::Session& session = memory_.session();
  bool is_full = false;
  try {
    // With too few to spare, every new thread would wait for a search for exited ones.
    if (memory_.free_slots() < abi::slots_per_slab / 2) memory_.add_slots();
    while (memory_.free_slots() < controller_.spare_slots()) memory_.add_slots();
  } catch (const Error& error) {
    why_no_slots_ = error.what();
    can_add_slots_ = false;
    is_full = memory_.free_slots() == 0;
  }
  store_release<uint32_t>(session.is_full, is_full);
  store_release(session.slot_rounds, session.slot_rounds + 1);
  wake(session.slot_rounds);
}

void Collector::report_losses() {
  const auto report = [&](uint64_t count, const char* kind, const std::string& cause, const char* cure) {
    if (count) omissions_.add({kind, count, "", cause, cure});
  };
  const auto lost = [&](abi::Loss loss) { return memory_.session().losses[static_cast<size_t>(loss)]; };
  report(lost(abi::Loss::early_calls), "calls", "they came before the C library was ready", "");
  report(lost(abi::Loss::calls_no_stub), "calls",
         "the runtime has no return stub for them: there are too many call sites, or it may not make code",
         "instrument fewer modules, or allow executable memory");
  report(lost(abi::Loss::threads), "threads", why_no_slots_, "");
  report(lost(abi::Loss::foreign_processes), "processes",
         "they are in another PID namespace, and in a network namespace that the recorder may not enter",
         "run tracer inside those");
  report(lost(abi::Loss::programs), "functions' values", "too many functions have them",
         "choose some with -A and -R");
  report(lost(abi::Loss::signals), "signals that ended processes", "too many came at once", "");
  report(totals_.dropped_calls + memory_.session().dropped_calls, "calls",
         "they were dropped, so that the program needn't wait for the recorder", "");
  report(lost(abi::Loss::unanswered_requests), "requests",
         "the recorder didn't answer in time, so their processes went on untraced until it had", "");
  report(lost(abi::Loss::unanswered_processes), "processes", "they started while the recorder didn't answer",
         "");
  report(lost(abi::Loss::late_patches), "ranges of patches",
         "their code was loaded while the recorder didn't answer", "");
  report(lost(abi::Loss::live_patches), "patches",
         "their code had changed, or a thread stayed in the middle of it", "attach again");
  report(totals_.undefined_calls, "calls", plan_.why_undefined(), "");
  report(totals_.damaged_words, "records", "the program wrote over the memory that it shares with tracer",
         "");
  report(lost(abi::Loss::damaged_processes), "the rest of processes' runs",
         "a thread's buffer was written over, by the program or by a task that shares the thread's TLS", "");
  for (const trace::LeftOut& omission : kernel_ ? kernel_->omissions() : std::vector<trace::LeftOut>())
    omissions_.add(omission);
  report_missing_readings(memory_.session().readings, omissions_);
  report(target_.lost_switches(), "schedule events", "the kernel's buffer for them was full", "");
}

} // namespace tracer::recorder

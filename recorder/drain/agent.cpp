#include "recorder/drain/agent.h"

#include "utils/error.h"

#include <queue>

namespace tracer::recorder {
namespace {

constexpr uint64_t death_check_interval = 100'000'000;
constexpr uint64_t flush_interval = 500'000'000;

} // namespace

void Agent::watch_schedule() {
  try {
    context_.target.watch_schedule();
  } catch (const Error& error) {
    context_.omissions.add({"schedule events", 0, "", error.what(),
                            "allow them with `sysctl kernel.perf_event_paranoid=2`, or pass --no-sched"});
  }
}

/// The order matters. All events of the dead come before the horizon, and an event before the horizon has had
/// its thread and its edge announced by the time that the channels are served.
void Agent::work() {
  const bool slot_is_wanted =
      __atomic_exchange_n(&context_.memory.session().wants_slot, 0U, __ATOMIC_ACQ_REL);
  const bool is_check_due = slot_is_wanted || context_.host.now() >= next_death_check_;
  census_.look_for_deaths(is_check_due);
  census_.prepare_burial();
  const uint64_t horizon = context_.clock.calibrate();
  if (is_check_due) next_death_check_ = horizon + death_check_interval;
  census_.serve();
  context_.horizon = horizon;

  drain(census_.threads());
  census_.bury([this](Thread& thread) { say_farewell(thread); });
  if (slot_is_wanted) offer_slots();
  if (horizon < next_flush_) return;
  next_flush_ = horizon + flush_interval;
  for (Thread* thread : census_.threads()) thread->flush();
  context_.writer.flush();
  context_.selection.tracing().forget_before(horizon - flush_interval);
}

void Agent::program_has_ended() {
  context_.program_end = context_.host.now();
  next_death_check_ = 0;
}

void Agent::finish() {
  context_.memory.end_session();
  context_.memory.sleep(context_.memory.doorbell(), {}); // Brings a mirror up to date.
  work();
  if (context_.memory.is_in_use()) recording_end_ = context_.host.now();
  census_.declare_all_dead();
  work();
  const uint64_t end = recording_end_ ? recording_end_ : context_.program_end;
  context_.steering->finish(context_.steering->cutoff() < end);
  report_losses();
  context_.writer.flush();
}

/// Threads take turns in order of time, as far as that matters: for a fork, or a fiber that changes threads.
void Agent::drain(const std::vector<Thread*>& threads) {
  route_switches(threads);
  // An event that is taken here can bring the cutoff forward.
  const auto until = [&] { return std::min(context_.horizon, context_.steering->cutoff()); };
  using Turn = std::pair<uint64_t, Thread*>;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
  const auto wait_for_turn = [&](Thread* thread) {
    if (const uint64_t time = thread->next_time(); time < until()) turns.emplace(time, thread);
  };
  std::ranges::for_each(threads, wait_for_turn);

  while (!turns.empty()) {
    Thread* thread = turns.top().second;
    turns.pop();
    const uint32_t batch = batch_size(threads);
    thread->drain(until(), turns.empty() ? Thread::never : turns.top().first, batch);
    wait_for_turn(thread);
  }
  for (Thread* thread : threads) thread->write_waits(until());
}

/// Near the limit on the trace's size, events are written out at once, and fewer are taken at a time.
uint32_t Agent::batch_size(const std::vector<Thread*>& threads) {
  constexpr uint32_t usual = abi::ring_words / 16;
  constexpr uint64_t most_held_by_a_thread = 1 << 20;
  constexpr uint64_t most_bytes_for_an_event = 16;
  if (context_.steering->check_room() / threads.size() > most_held_by_a_thread) return usual;
  for (Thread* thread : threads) thread->flush_events();
  context_.writer.flush();
  return static_cast<uint32_t>(
      std::min<uint64_t>(context_.steering->check_room() / most_bytes_for_an_event + 1, usual));
}

void Agent::route_switches(const std::vector<Thread*>& threads) {
  const std::vector<ContextSwitch> switches = context_.target.collect_switches();
  if (switches.empty()) return;
  std::unordered_map<uint32_t, Thread*> by_tid;
  for (Thread* thread : threads) by_tid[thread->tid()] = thread;
  for (const ContextSwitch& change : switches)
    if (const auto thread = by_tid.find(change.tid); thread != by_tid.end())
      thread->second->add_switch(change);
}

/// Open calls last until their process is known to have ended, or else until their thread's last event.
void Agent::say_farewell(Thread& thread) {
  const bool ended_with_program = context_.program_end && thread.pid() == program_pid_;
  if (ended_with_program && !thread.open_calls().empty()) {
    LastStack& stack = last_stacks_.emplace_back(LastStack{thread.tid(), thread.last_time(), {}});
    for (const Frame& frame : thread.open_calls()) stack.functions.push_back(frame.function);
  }
  thread.end(
      std::min(ended_with_program ? context_.program_end : recording_end_, context_.steering->cutoff()));
}

void Agent::offer_slots() {
  abi::Session& session = context_.memory.session();
  bool is_full = false;
  try {
    // With too few to spare, every new thread would wait for a search for dead ones.
    if (context_.memory.free_slots() < abi::slots_per_slab / 2) context_.memory.add_slots();
  } catch (const Error& error) {
    why_no_slots_ = error.what();
    is_full = context_.memory.free_slots() == 0;
  }
  store_release<uint32_t>(session.is_full, is_full);
  store_release(session.slot_rounds, session.slot_rounds + 1);
  wake(session.slot_rounds);
}

void Agent::report_losses() {
  const auto report = [&](uint64_t count, const char* kind, const std::string& cause, const char* cure) {
    if (count) context_.omissions.add({kind, count, "", cause, cure});
  };
  const auto lost = [&](abi::Loss loss) {
    return context_.memory.session().losses[static_cast<size_t>(loss)];
  };
  report(lost(abi::Loss::early_calls), "calls", "they came before the C library was ready", "");
  report(lost(abi::Loss::calls_no_stub), "calls",
         "the runtime has no return stub for them: there are too many call sites, or it may not make code",
         "instrument fewer modules, or allow executable memory");
  report(lost(abi::Loss::threads), "threads", why_no_slots_, "");
  report(lost(abi::Loss::foreign_processes), "processes", "they are in another PID namespace",
         "run tracer inside it");
  report(lost(abi::Loss::programs), "functions' values", "too many functions have them",
         "choose some with -A and -R");
  report(context_.undefined_calls, "calls", "their process was forked long after its parent had ended", "");
  report(context_.target.lost_switches(), "schedule events", "the kernel's buffer for them was full", "");
}

} // namespace tracer::recorder

#include "recorder/control/controller.h"

#include "recorder/modules/runtime_filter.h"
#include "utils/checked.h"
#include "utils/units.h"

namespace tracer::recorder {
namespace {

using abi::Request;
using select::Actions;

/// Half as much again as the flight recorder holds, since some words of a ring are no events.
uint32_t whole_rings_for(const ControlOptions& options) {
  if (!options.ring_size && !options.drops) return 0;
  return static_cast<uint32_t>(options.ring_size * 3 / 2 / sizeof abi::Ring::words + 1);
}

constexpr unsigned switching_triggers = Actions::trace_on | Actions::trace_off;

/// The least that any rule with `flag` has for `time`, or `otherwise` if that is less.
uint64_t shortest(const select::FilterOptions& filters, Actions::Flag flag, uint64_t Actions::*time,
                  uint64_t otherwise) {
  for (const select::Rule& rule : filters.functions)
    if (rule.actions.has(flag)) otherwise = std::min(otherwise, rule.actions.*time);
  return otherwise;
}

} // namespace

std::string WaitTotals::text() const {
  return fmt::format("{} in {}", format_duration(time), format_count(count, "wait"));
}

select::FilterOptions filters_for_recorder(select::FilterOptions filters) {
  filters.library_calls = filters.events = filters.schedule_events = true;
  filters.outer_system_calls = filters.user_functions = true;
  const auto switches = [](const select::Rule& rule) { return rule.actions.has(switching_triggers); };
  if (std::ranges::none_of(filters.functions, switches)) filters.starts_on = true;
  return filters;
}

Controller::Controller(const ControlOptions& options, const select::FilterOptions& filters, Host& host,
                       abi::Clock clock, Plan& plan, select::Selection& selection, trace::Writer& writer,
                       trace::Omissions& omissions)
    : options_(options), host_(host), selection_(selection), writer_(writer), omissions_(omissions),
      cull_policy_(plan.cull_policy()), has_clock_(clock != abi::Clock::none),
      is_switched_by_runtime_(!selection.uses(switching_triggers)), shows_events_(filters.events),
      whole_rings_(whole_rings_for(options)),
      shortest_snapshot_call_(shortest(filters, Actions::snapshot, &Actions::snapshot_after, UINT64_MAX)),
      shortest_kept_call_(shortest(filters, Actions::sets_time, &Actions::time,
                                   filters.min_duration ? filters.min_duration : UINT64_MAX)) {
  if (options.ring_size)
    flight_recorder_.emplace(writer, plan.functions(), omissions, options.ring_size, options.max_snapshots);
  selection.on_trigger([this](Actions::Flag trigger, uint64_t time) { take_trigger(trigger, time); });
  if (filters.finds_late_calls() && filters.events)
    selection.lateness().mark = plan.functions().event(trace::PseudoKind::mark);
  selection.lateness().tracing = &tracing();

  abi::Session& session = host.memory().session();
  session.is_switched_by_runtime = is_switched_by_runtime_;
  session.gate = drops_calls(selection) ? uint32_t{abi::gate_filtered} : 0;
  if (!filters.starts_on) session.gate |= is_switched_by_runtime_ ? abi::gate_off : abi::gate_asleep;
  session.filter = filter_for_runtime(selection);
  session.drops = options.drops || whole_rings_;
  session.retention.whole_rings = whole_rings_;
  if (options.ring_size) {
    // What a filter hides must not take room in the ring, and the other two need to see every call in time.
    session.retention.is_lazy =
        !drops_calls(selection) && !selection.options().min_duration &&
        !selection.uses(Actions::caller | Actions::sets_time | Actions::conditional) && !options.cull &&
        !options.max_size;
  }
  session.wants_probe = has_clock_;
  for (const auto& [signal, request] : options.signals) session.signal_requests[signal] = request;
  if (!filters.starts_on) switch_tracing(false, 0);
}

void Controller::start() {
  const uint64_t start = saturating_add(host_.now(), options_.delay);
  if (options_.delay) delay_end_ = start;
  if (options_.duration)
    stop_at(saturating_add(start, options_.duration),
            fmt::format("--duration {} was up", format_duration(options_.duration)));
}

void Controller::end_delay_if_due(uint64_t now) {
  if (now < delay_end_) return;
  delay_end_ = UINT64_MAX;
  take_command(Request::on);
}

/// Each is a tenth short, which allows for any error in the rate.
void Controller::set_tick_length(double nanoseconds) {
  const auto ticks = [&](uint64_t time) {
    const double count = static_cast<double>(time) * 0.9 / nanoseconds;
    return count >= 0 && count < 0x1p63 ? static_cast<uint64_t>(count) : uint64_t{INT64_MAX};
  };
  abi::Session& session = host_.memory().session();
  constexpr uint64_t brief = 20'000;
  if (!session.filter.brief_ticks) session.filter.brief_ticks = static_cast<uint32_t>(ticks(brief));
  if (!whole_rings_) return;
  session.filter.snapshot_ticks = ticks(shortest_snapshot_call_);
  const uint64_t kept = shortest_kept_call_;
  session.retention.kept_ticks = kept && kept != UINT64_MAX ? ticks(kept) : INT64_MAX;
}

uint32_t Controller::spare_slots() const {
  constexpr uint32_t for_new_threads = 256;
  return host_.memory().session().drops ? for_new_threads + whole_rings_ : 0;
}

/// Often enough that the clock's rate and the schedule events stay fresh, and seldom enough to cost next to
/// nothing: each drain takes up to a ring's worth.
bool Controller::is_drain_due(uint64_t now) {
  abi::Retention& retention = host_.memory().session().retention;
  constexpr uint64_t second = 1'000'000'000;
  // The events before the cutoff must not be thinned out for those after it.
  if (cutoff_ < now + second / 4) store_release(retention.is_lazy, 0U);
  const bool is_wanted = __atomic_exchange_n(&retention.wants_drain, 0U, __ATOMIC_ACQ_REL);
  if (load_acquire(retention.is_lazy) && !is_wanted && now < next_drain_) return false;
  next_drain_ = now + second * (1 + options_.ring_size / (8 << 20));
  return true;
}

void Controller::prepare_for_snapshot() {
  __atomic_add_fetch(&host_.memory().session().retention.pins, 1, __ATOMIC_RELAXED);
  drain_soon();
}

void Controller::take_command(Request request) {
  if (request == Request::snapshot && !flight_recorder_)
    fail("that recording writes everything as it goes. Snapshots are for `tracer record --ring SIZE`");
  if (request == Request::snapshot && !has_room_for_snapshot())
    fail("that recording has kept {} already. Record with a higher --max-size",
         format_size(writer_.bytes_written()));
  if (request == Request::snapshot && !take_snapshot(host_.now()))
    fail("that recording has taken its {} already. Record with a higher --max-snapshots",
         format_count(options_.max_snapshots, "snapshot"));
  if (request != Request::on && request != Request::off) return;
  const uint64_t before = host_.now(); // No call may start within the gap.
  uint32_t& gate = host_.memory().session().gate;
  if (is_switched_by_runtime_)
    abi::set_gate_off(gate, request == Request::off);
  else if (request == Request::on)
    abi::wake_gate(gate);
  const uint32_t gate_before = load_acquire(gate);
  switch_tracing(request == Request::on, request == Request::on ? before : host_.now());
  if (!is_switched_by_runtime_ && request == Request::off) abi::put_gate_to_sleep(gate, gate_before);
}

void Controller::take_request(Request request, uint64_t time) {
  if (request == Request::on || request == Request::off) switch_tracing(request == Request::on, time);
  if (request == Request::snapshot && flight_recorder_) take_snapshot(time);
  if (request == Request::finish) stop_at(time, "a signal asked for that");
}

void Controller::take_trigger(Actions::Flag trigger, uint64_t time) {
  switch (trigger) {
  case Actions::trace_on: return switch_tracing(true, time);
  case Actions::trace_off: return switch_tracing(false, time);
  case Actions::snapshot: return take_request(Request::snapshot, time);
  case Actions::finish:
    stop_at(time + 1, "a finish trigger fired");
    return selection_.tracing().set(time + 1, false);
  default: throw std::logic_error("the recorder has no action for a trigger that was fired");
  }
}

bool Controller::has_room_for_snapshot() const {
  return !options_.room_for_snapshots || writer_.bytes_written() < options_.room_for_snapshots;
}

bool Controller::take_snapshot(uint64_t time) {
  if (!has_room_for_snapshot()) {
    if (!std::exchange(has_run_out_of_room_, true))
      omissions_.add({"snapshots", 0, "",
                      fmt::format("the board keeps {} of them", format_size(options_.room_for_snapshots)),
                      "raise that with --max-size"});
    return false;
  }
  if (!flight_recorder_->snapshot()) return false;
  write_heartbeat(time);
  return true;
}

/// While nothing happens they come ever more rarely, so that an idle program's trace hardly grows.
void Controller::write_heartbeat_if_due(uint64_t time) {
  if (writer_.bytes_written() != bytes_after_heartbeat_) quiet_since_ = time;
  if (time - last_heartbeat_ > (time - quiet_since_) / 100) write_heartbeat(time);
}

void Controller::write_heartbeat(uint64_t time) {
  if (!has_clock_) return;
  writer_.write(trace::Heartbeat{time});
  writer_.flush();
  last_heartbeat_ = time;
  bytes_after_heartbeat_ = writer_.bytes_written();
}

void Controller::switch_tracing(bool on, uint64_t time) {
  if (time < cutoff_ && (has_clock_ || !is_switched_by_runtime_)) tracing().set(time, on);
  if (is_switched_by_runtime_ && (!on || gaps_.is_open)) {
    gaps_.changes++;
    // With no clock, another thread's calls from before the gap may still be to come.
    gaps_.is_open = !on || !has_clock_;
  }
  if (!on && time == 0 && options_.delay)
    omissions_.add(
        {"calls", 0, "", fmt::format("--delay {} was not up", format_duration(options_.delay)), ""});
  else if (!on && !std::exchange(has_been_off_, true))
    omissions_.add({"calls", 0, "", "tracing was off", ""});
}

void Controller::take_cost(const CostSample& sample) {
  const auto cost = cost_.add(sample) ? cost_.get() : std::nullopt;
  if (!cost) return;
  writer_.write(*cost);
  if (cull_policy_) cull_policy_->set_cost(*cost);
}

void Controller::stop_at(uint64_t time, std::string reason) {
  if (time >= cutoff_) return;
  cutoff_ = time;
  cutoff_reason_ = std::move(reason);
}

uint64_t Controller::check_room() {
  if (!options_.max_size) return UINT64_MAX;
  // The open calls have yet to be closed.
  const uint64_t reserve = std::min<uint64_t>(1024 + options_.max_size / 64, 64 << 10);
  const uint64_t used = writer_.bytes_written() + reserve;
  if (used < options_.max_size) return options_.max_size - used;
  stop_at(0, fmt::format("the trace reached --max-size {}", format_size(options_.max_size)));
  return 0;
}

std::string Controller::reason_to_stop() const {
  return cutoff_ != UINT64_MAX && host_.now() >= cutoff_ ? cutoff_reason_ : "";
}

uint64_t Controller::finish(bool was_cut_short) {
  const uint64_t pseudo_calls = flight_recorder_ ? flight_recorder_->finish() : 0;
  if (const auto cost = cost_.get()) writer_.write(*cost);
  if (waits_.count) writer_.write(trace::Property{pseudo_name(trace::PseudoKind::wait), waits_.text()});
  if (was_cut_short) omissions_.add({"the rest of the run", 0, "", cutoff_reason_, ""});
  return pseudo_calls;
}

} // namespace tracer::recorder

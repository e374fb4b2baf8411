#include "recorder/control/controller.h"

#include "utils/checked.h"
#include "utils/units.h"

namespace tracer::recorder {
namespace {

using abi::Request;
using select::Actions;

/// Then the runtime must report every call, or a trigger would be missed, and the filters do the switching.
bool has_switching_trigger(const select::FilterOptions& filters) {
  return std::ranges::any_of(filters.functions, [](const select::Rule& rule) {
    return rule.actions.has(Actions::trace_on | Actions::trace_off);
  });
}

} // namespace

std::string WaitTotals::text() const {
  return fmt::format("{} in {}", format_duration(time), format_count(count, "wait"));
}

select::FilterOptions filters_for_recorder(select::FilterOptions filters) {
  filters.library_calls = filters.events = filters.schedule_events = true;
  if (!has_switching_trigger(filters)) filters.starts_on = true;
  return filters;
}

Controller::Controller(const ControlOptions& options, bool starts_on, Host& host, abi::Clock clock,
                       Planner& planner, select::Selection& selection, trace::Writer& writer,
                       trace::Omissions& omissions)
    : options_(options), host_(host), selection_(selection), writer_(writer), omissions_(omissions),
      cull_policy_(planner.cull_policy()), has_clock_(clock != abi::Clock::none),
      is_switched_by_runtime_(!has_switching_trigger(selection.options())) {
  if (options.ring_size)
    flight_recorder_.emplace(writer, planner.functions(), omissions, options.ring_size,
                             options.max_snapshots);
  selection.on_trigger([this](Actions::Flag trigger, uint64_t time) { take_trigger(trigger, time); });

  abi::Session& session = host.memory().session();
  session.is_switched_by_runtime = is_switched_by_runtime_;
  session.is_off = is_switched_by_runtime_ && !starts_on;
  session.wants_probe = has_clock_;
  for (const auto& [signal, request] : options.signals) session.signal_requests[signal] = request;
  if (!starts_on) switch_tracing(false, 0);
}

void Controller::start() {
  if (options_.duration)
    stop_at(saturating_add(host_.now(), options_.duration),
            fmt::format("--duration {} was up", format_duration(options_.duration)));
}

void Controller::take_command(Request request) {
  if (request == Request::snapshot && !flight_recorder_)
    fail("that recording writes everything as it goes. Snapshots are for `tracer record --ring SIZE`");
  if (request == Request::snapshot && !flight_recorder_->snapshot())
    fail("that recording has taken its {} already. Record with a higher --max-snapshots",
         format_count(options_.max_snapshots, "snapshot"));
  if (request != Request::on && request != Request::off) return;
  if (is_switched_by_runtime_)
    store_release<uint32_t>(host_.memory().session().is_off, request == Request::off);
  switch_tracing(request == Request::on, host_.now());
}

void Controller::take_request(Request request, uint64_t time) {
  if (request == Request::on || request == Request::off) switch_tracing(request == Request::on, time);
  if (request == Request::snapshot && flight_recorder_) flight_recorder_->snapshot();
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

void Controller::switch_tracing(bool on, uint64_t time) {
  if (!is_switched_by_runtime_) {
    if (time < cutoff_) selection_.tracing().set(time, on);
  } else if (!on || gaps_.is_open) {
    gaps_.changes++;
    // With no clock, another thread's calls from before the gap may still be to come.
    gaps_.is_open = !on || !has_clock_;
  }
  if (!on && !std::exchange(has_been_off_, true)) omissions_.add({"calls", 0, "", "tracing was off", ""});
}

void Controller::take_cost(trace::CallCost cost) {
  cost_.add(cost);
  if (cost_.count() > 1) return;
  writer_.write(cost);
  if (cull_policy_) cull_policy_->set_cost(cost);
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
  if (cost_.count() > 1) writer_.write(cost_.get());
  if (waits_.count) writer_.write(trace::Property{pseudo_name(trace::PseudoKind::wait), waits_.text()});
  if (was_cut_short) omissions_.add({"the rest of the run", 0, "", cutoff_reason_, ""});
  return pseudo_calls;
}

} // namespace tracer::recorder

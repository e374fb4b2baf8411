#include "recorder/control/steering.h"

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

select::FilterOptions filters_for_recorder(select::FilterOptions filters) {
  filters.library_calls = filters.events = filters.schedule_events = true;
  if (!has_switching_trigger(filters)) filters.starts_on = true;
  return filters;
}

Steering::Steering(Context& context, const SteeringOptions& options, bool starts_on)
    : context_(context), options_(options) {
  context.steering = this;
  if (options.ring_size) flight_recorder_.emplace(context, options.ring_size, options.max_snapshots);
  if (options.cull) culler_.emplace(context.selection);
  context.selection.on_trigger([this](Actions::Flag trigger, uint64_t time) { take_trigger(trigger, time); });

  abi::Session& session = context.memory.session();
  session.is_switched_by_runtime = !has_switching_trigger(context.selection.options());
  session.is_off = session.is_switched_by_runtime && !starts_on;
  session.wants_probe = context.clock.kind() != abi::Clock::none;
  for (const auto& [signal, request] : options.signals) session.signal_requests[signal] = request;
  if (!starts_on) switch_tracing(false, 0);
}

void Steering::start() {
  if (options_.duration)
    stop_at(saturating_add(context_.host.now(), options_.duration),
            fmt::format("--duration {} was up", format_duration(options_.duration)));
}

void Steering::take_command(Request request) {
  if (request == Request::snapshot && !flight_recorder_)
    fail("that recording writes everything as it goes. Snapshots are for `tracer record --ring SIZE`");
  if (request == Request::snapshot && !flight_recorder_->snapshot())
    fail("that recording has taken its {} already. Record with a higher --max-snapshots",
         format_count(options_.max_snapshots, "snapshot"));
  if (request != Request::on && request != Request::off) return;
  abi::Session& session = context_.memory.session();
  if (session.is_switched_by_runtime) store_release<uint32_t>(session.is_off, request == Request::off);
  switch_tracing(request == Request::on, context_.host.now());
}

void Steering::take_request(Request request, uint64_t time) {
  if (request == Request::on || request == Request::off) switch_tracing(request == Request::on, time);
  if (request == Request::snapshot && flight_recorder_) flight_recorder_->snapshot();
  if (request == Request::finish) stop_at(time, "a signal asked for that");
}

void Steering::take_trigger(Actions::Flag trigger, uint64_t time) {
  if (trigger == Actions::snapshot) return take_request(Request::snapshot, time);
  if (trigger != Actions::finish) return switch_tracing(trigger == Actions::trace_on, time);
  stop_at(time + 1, "a finish trigger fired");
  context_.selection.tracing().set(time + 1, false);
}

void Steering::switch_tracing(bool on, uint64_t time) {
  if (!context_.memory.session().is_switched_by_runtime) {
    if (time < cutoff_) context_.selection.tracing().set(time, on);
  } else if (!on) {
    context_.misses_calls = true;
  }
  if (!on && !std::exchange(has_been_off_, true))
    context_.omissions.add({"calls", 0, "", "tracing was off", ""});
}

void Steering::take_cost(trace::CallCost cost) {
  cost_.add(cost);
  if (cost_.count() > 1) return;
  context_.writer.write(cost);
  if (culler_) culler_->set_cost(cost);
}

void Steering::stop_at(uint64_t time, std::string reason) {
  if (time >= cutoff_) return;
  cutoff_ = time;
  cutoff_reason_ = std::move(reason);
}

uint64_t Steering::check_room() {
  if (!options_.max_size) return UINT64_MAX;
  // The open calls have yet to be closed.
  const uint64_t reserve = std::min<uint64_t>(1024 + options_.max_size / 64, 64 << 10);
  const uint64_t used = context_.writer.bytes_written() + reserve;
  if (used < options_.max_size) return options_.max_size - used;
  stop_at(0, fmt::format("the trace reached --max-size {}", format_size(options_.max_size)));
  return 0;
}

std::string Steering::reason_to_stop() const {
  return cutoff_ != UINT64_MAX && context_.host.now() >= cutoff_ ? cutoff_reason_ : "";
}

void Steering::finish(bool was_cut_short) {
  if (flight_recorder_) flight_recorder_->finish();
  if (cost_.count() > 1) context_.writer.write(cost_.get());
  if (was_cut_short) context_.omissions.add({"the rest of the run", 0, "", cutoff_reason_, ""});
}

} // namespace tracer::recorder

// Decides when a recording is on, what it keeps and when it ends: by options, by triggers and on request.
#pragma once

#include "recorder/control/cost_meter.h"
#include "recorder/control/culler.h"
#include "recorder/control/flight_recorder.h"
#include "recorder/control/steering_options.h"

namespace tracer::recorder {

/// What is never recorded needs no filter, and a filter costs time.
select::FilterOptions filters_for_recorder(select::FilterOptions filters);

class Steering {
public:
  Steering(Context& context, const SteeringOptions& options, bool starts_on);

  FlightRecorder* flight_recorder() { return flight_recorder_ ? &*flight_recorder_ : nullptr; }
  Culler* culler() { return culler_ ? &*culler_ : nullptr; }

  /// Call this when the program starts.
  void start();
  /// For `tracer on` and the like. Fails with a message for that command's user.
  void take_command(abi::Request request);
  /// For the program's own request, which has switched the runtime already.
  void take_request(abi::Request request, uint64_t time);
  void take_cost(trace::CallCost cost);
  /// Writes what was held back. Call it once every thread has ended.
  void finish(bool was_cut_short);

  /// No event from this time on belongs in the trace.
  uint64_t cutoff() const { return cutoff_; }
  /// How many more bytes the trace may take. When that is next to none, this ends the recording.
  uint64_t check_room();
  /// Why the recording should end now, or nothing.
  std::string reason_to_stop() const;

private:
  void take_trigger(select::Actions::Flag trigger, uint64_t time);
  void switch_tracing(bool on, uint64_t time);
  void stop_at(uint64_t time, std::string reason);

  Context& context_;
  SteeringOptions options_;
  std::optional<FlightRecorder> flight_recorder_;
  std::optional<Culler> culler_;
  MeanCost cost_;
  bool has_been_off_ = false;
  uint64_t cutoff_ = UINT64_MAX;
  std::string cutoff_reason_;
};

} // namespace tracer::recorder

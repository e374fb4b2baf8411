#include "cmds/shared/steering_options.h"

#include "cmds/cli/command.h"
#include "recorder/control/flight_recorder.h"
#include "utils/signal_names.h"
#include "utils/text.h"

#include <csignal>

namespace tracer::cmds {
namespace {

abi::Request parse_signal_action(std::string_view text) {
  std::string action = lowercase(trim(text));
  std::erase_if(action, [](char letter) { return letter == '_' || letter == '-'; });
  if (action == "traceon") return abi::Request::on;
  if (action == "traceoff") return abi::Request::off;
  if (action == "snapshot") return abi::Request::snapshot;
  if (action == "finish") return abi::Request::finish;
  fail("'{}' is not an action: write trace_on, trace_off, snapshot or finish", text);
}

void parse_signal_rules(std::string_view text, recorder::SteeringOptions& steering) {
  for (const std::string_view rule : split(text, ';')) {
    const auto parts = split(rule, '@');
    if (parts.size() != 2) fail("'{}' is not SIGNAL@ACTION, as in SIGUSR1@trace_on", rule);
    const int signal = parse_signal(parts[0]);
    for (const int fatal : {SIGKILL, SIGSTOP, SIGSEGV, SIGBUS, SIGILL, SIGFPE})
      if (signal == fatal)
        fail("a program can't run on after {}: choose another, such as SIGUSR1", signal_name(signal));
    steering.signals[signal] = parse_signal_action(parts[1]);
  }
}

uint64_t parse_ring_size(const std::string& text) {
  using recorder::FlightRecorder;
  const uint64_t size = parse_size(text);
  if (size < FlightRecorder::smallest_ring || size > FlightRecorder::largest_ring)
    fail("{} is out of range: a ring holds from {} to {}", text, format_size(FlightRecorder::smallest_ring),
         format_size(FlightRecorder::largest_ring));
  return size;
}

uint64_t not_zero(uint64_t limit) {
  if (limit == 0) fail("a limit of zero would record nothing");
  return limit;
}

} // namespace

void declare_steering_options(cli::Options& options, recorder::RecordOptions& record) {
  recorder::SteeringOptions& steering = record.steering;
  options.section("Long runs");
  options.value(
      "--ring", "SIZE", [&](const std::string& text) { steering.ring_size = parse_ring_size(text); },
      "Keep each thread's last SIZE of events in memory, and write only snapshots");
  options.number("--max-snapshots", "N", steering.max_snapshots,
                 "Take at most N snapshots before the last (100)");
  options.flag("--cull", steering.cull, "Stop tracing functions that prove very frequent and very short");
  options.value(
      "--signal", "SIG@ACTION", [&](const std::string& text) { parse_signal_rules(text, steering); },
      "Let a signal switch tracing, as in SIGUSR1@trace_on");
  options.value(
      "--duration", "TIME",
      [&](const std::string& text) { steering.duration = not_zero(parse_duration(text)); },
      "End the recording after this long, and let the program run on");
  options.value(
      "--max-size", "SIZE", [&](const std::string& text) { steering.max_size = not_zero(parse_size(text)); },
      "The same once the trace is this large");
  options.choice(
      "--clock", "CLOCK", record.clock,
      {{"auto", abi::Clock::counter}, {"mono|monotonic", abi::Clock::monotonic}, {"none", abi::Clock::none}},
      "Where times come from. With none, only order and counts are recorded");
}

void check_steering_options(const recorder::RecordOptions& record) {
  using select::Actions;
  const auto has_trigger = [&](unsigned flags) {
    return std::ranges::any_of(record.filters.functions,
                               [&](const select::Rule& rule) { return rule.actions.has(flags); });
  };
  const auto has_snapshot_signal = std::ranges::any_of(
      record.steering.signals, [](const auto& entry) { return entry.second == abi::Request::snapshot; });
  if (!record.steering.ring_size && (has_trigger(Actions::snapshot) || has_snapshot_signal))
    throw cli::UsageError("a snapshot needs a flight recorder: add --ring SIZE, as in --ring 16M");
  if (record.steering.ring_size && record.steering.max_size)
    throw cli::UsageError("--max-size can't cut a snapshot short. With --ring, use --max-snapshots");
  const bool needs_times = record.steering.cull || record.filters.min_duration ||
                           has_trigger(Actions::sets_time | Actions::snapshot | Actions::trace_on |
                                       Actions::trace_off | Actions::finish);
  if (record.clock == abi::Clock::none && needs_times)
    throw cli::UsageError(
        "--cull, -t and the triggers that act at a time need a clock: leave out --clock none");
}

} // namespace tracer::cmds

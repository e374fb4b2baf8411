#include "analysis/lifetimes.h"

namespace tracer::analysis {
namespace {

Row measure_lifetime(trace::EventReader& reader, const Functions& functions) {
  Row row;
  std::optional<uint64_t> previous_time;
  bool is_off_cpu = false; // Nothing is called from a schedule event.
  for (auto events = reader.next(); !events.empty(); events = reader.next()) {
    for (const trace::Event& event : events) {
      const uint64_t step = event.time - previous_time.value_or(event.time);
      previous_time = event.time;
      row.total_time += step;
      row.self_time += is_off_cpu ? 0 : step;
      if (event.kind == trace::Event::Kind::entry)
        is_off_cpu = functions.pseudo_time(event.function) == trace::PseudoTime::off_cpu;
      else if (event.kind == trace::Event::Kind::exit)
        is_off_cpu = false;
    }
  }
  return row;
}

} // namespace

std::vector<Row> gather_lifetimes(TraceView& view) {
  Progress progress("Reading the trace", view.unfiltered_calls());
  const TimeSpan span = view.options().range.resolve(view.catalog());
  std::vector<Row> rows;
  for (const trace::ThreadId thread : view.threads()) {
    auto reader = view.read_unfiltered(thread, {.progress = &progress});
    if (view.options().range.is_set()) reader = clip_events(std::move(reader), span);
    rows.push_back(measure_lifetime(*reader, view.functions()));
    rows.back().tid = view.catalog().threads[thread].tid;
  }
  return rows;
}

} // namespace tracer::analysis

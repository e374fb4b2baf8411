#include "trace/uftrace/scheduling.h"

#include "trace/uftrace/window.h"

namespace tracer::trace::uftrace {
namespace {

/// Stops at the first record that is damaged.
void read_records(Window& file, std::map<uint32_t, Schedule>& schedules) {
  constexpr size_t shortest = sizeof(perf_event_header) + sizeof(PerfSampleId);
  while (file.peek(shortest).size() == shortest) {
    const auto header = ByteReader(file.peek(shortest)).read<perf_event_header>();
    const Bytes record = file.peek(header.size);
    if (header.size < shortest || record.size() < header.size) return;
    const auto id = ByteReader(record.last(sizeof(PerfSampleId))).read<PerfSampleId>();
    ByteReader body(record.subspan(sizeof header, record.size() - shortest));
    if (header.type == PERF_RECORD_SWITCH) {
      schedules[id.tid].switches.push_back(decode_switch(header, id));
    } else if (header.type == PERF_RECORD_COMM && body.remaining() > 2 * sizeof(uint32_t)) {
      body.u32(); // The pid.
      Schedule& renamed = schedules[body.u32()];
      std::string_view name = as_text(body.rest());
      renamed.names[id.time] = take_until(name, '\0');
    }
    file.skip(header.size);
  }
}

} // namespace

std::map<uint32_t, Schedule> read_schedules(const Folder& folder) {
  std::map<uint32_t, Schedule> schedules;
  for (const std::string& name : folder.find("perf-cpu")) {
    Window file(folder.open(name));
    read_records(file, schedules);
  }
  for (auto& [tid, schedule] : schedules)
    std::ranges::stable_sort(schedule.switches, {}, &ContextSwitch::time);
  return schedules;
}

} // namespace tracer::trace::uftrace

#include "trace/uftrace/scheduling.h"

#include "trace/uftrace/window.h"

#include <linux/perf_event.h>

namespace tracer::trace::uftrace {
namespace {

/// Every record ends with this.
struct SampleId {
  uint32_t pid;
  uint32_t tid;
  uint64_t time;
};

Switch::Kind kind_of(const perf_event_header& header) {
  if (!(header.misc & PERF_RECORD_MISC_SWITCH_OUT)) return Switch::Kind::in;
  return header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? Switch::Kind::preempted : Switch::Kind::out;
}

/// Stops at the first record that is damaged.
void read_records(Window& file, std::map<uint32_t, Schedule>& schedules) {
  constexpr size_t shortest = sizeof(perf_event_header) + sizeof(SampleId);
  while (file.peek(shortest).size() == shortest) {
    const auto header = ByteReader(file.peek(shortest)).read<perf_event_header>();
    const Bytes record = file.peek(header.size);
    if (header.size < shortest || record.size() < header.size) return;
    const auto id = ByteReader(record.last(sizeof(SampleId))).read<SampleId>();
    ByteReader body(record.subspan(sizeof header, record.size() - shortest));
    if (header.type == PERF_RECORD_SWITCH) {
      schedules[id.tid].switches.push_back({id.time, kind_of(header)});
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
  for (auto& [tid, schedule] : schedules) std::ranges::stable_sort(schedule.switches, {}, &Switch::time);
  return schedules;
}

} // namespace tracer::trace::uftrace

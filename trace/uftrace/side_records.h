// What belongs among a thread's calls, but is in other files: the kernel's calls and tracepoints, and the
// user's own messages.
#pragma once

#include "binary/symbol_list.h"
#include "trace/uftrace/folder.h"

namespace tracer::trace::uftrace {

struct SideRecord {
  enum class Type : uint8_t { entry, exit, event };

  uint64_t time;
  uint64_t subject; ///< The address of the kernel's function, or an index into `SideRecords::events`.
  int32_t depth;
  Type type;
};

struct SideEvent {
  std::string name;
  std::string arguments;
};

struct SideRecords {
  void add_event(uint32_t tid, uint64_t time, SideEvent event) {
    by_tid[tid].push_back({time, events.size(), 0, SideRecord::Type::event});
    events.push_back(std::move(event));
  }

  std::map<uint32_t, std::vector<SideRecord>> by_tid; ///< Each in order of time.
  std::vector<SideEvent> events;
  binary::SymbolList kernel_symbols{""};

  uint64_t lost_kernel_records = 0; ///< At least one for each loss.
  uint64_t unknown_kernel_events = 0;
  uint64_t damaged_kernel_files = 0;
  uint64_t damaged_messages = 0;
};

/// The messages go to the thread `first_tid`.
SideRecords read_side_records(const Folder& folder, uint32_t first_tid);

} // namespace tracer::trace::uftrace

#include "recorder/kernel/kernel_events.h"

#include "abi/own_calls.h"
#include "utils/error.h"

#include <unistd.h>

#include <algorithm>

namespace tracer::recorder {

using trace::number_in;

/// The library could load all formats and symbols itself, but thousands of files take a board seconds.
KernelEventReader::KernelEventReader(const TracingInstance& instance,
                                     const std::vector<std::string>& tracepoints, int64_t clock_offset)
    : instance_(instance), pages_(instance.read("events/header_page")),
      page_(static_cast<size_t>(getpagesize())), clock_offset_(clock_offset) {
  using enum KernelEvent::Kind;
  const std::string symbols = try_read_file("/proc/kallsyms").value_or("");
  if (const size_t name = symbols.find(" _stext\n"); name != std::string::npos)
    code_start_ = std::strtoull(symbols.c_str() + (symbols.rfind('\n', name) + 1), nullptr, 16);
  tep_parse_kallsyms(pages_.formats(), symbols.c_str());

  expect("raw_syscalls", "sys_enter", system_call, "id", "args");
  expect("raw_syscalls", "sys_exit", system_call_end, "id", "ret");
  expect("ftrace", "function", call, "ip", "parent_ip");
  expect("ftrace", "funcgraph_entry", entry, "func", "depth");
  expect("ftrace", "funcgraph_exit", exit, "func", "depth");
  expect_interrupts();
  for (const std::string& name : tracepoints)
    if (const tep_event* event = load_format(name.substr(0, name.find(':')), name.substr(name.find(':') + 1)))
      formats_by_id_[event->id].tracepoint = name;
  if (!tracepoints.empty())
    tep_parse_printk_formats(
        pages_.formats(),
        try_read_file(fmt::format("{}/printk_formats", instance.root())).value_or("").c_str());
}

void KernelEventReader::open_buffers() {
  for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++)
    buffers_.push_back(instance_.open(fmt::format("per_cpu/cpu{}/trace_pipe_raw", cpu)));
}

tep_event* KernelEventReader::load_format(const std::string& system, const std::string& name) {
  if (tep_event* known = tep_find_event_by_name(pages_.formats(), system.c_str(), name.c_str())) return known;
  const std::string text = instance_.read(fmt::format("events/{}/{}/format", system, name));
  if (!text.empty()) tep_parse_event(pages_.formats(), text.data(), text.size(), system.c_str());
  return tep_find_event_by_name(pages_.formats(), system.c_str(), name.c_str());
}

void KernelEventReader::expect(const char* system, const char* name, KernelEvent::Kind kind,
                               const char* first, const char* second) {
  if (tep_event* event = load_format(system, name))
    formats_by_id_[event->id] = {kind, tep_find_field(event, first), tep_find_field(event, second)};
}

void KernelEventReader::expect_interrupts() {
  using enum KernelEvent::Kind;
  for (size_t index = 0; index < std::size(interrupt_kinds); index++)
    for (const auto& [ending, kind] : {std::pair("_entry", interrupt), std::pair("_exit", interrupt_end)})
      if (const tep_event* event =
              load_format(interrupt_kinds[index].system, std::string(interrupt_kinds[index].name) + ending))
        formats_by_id_[event->id] = {.kind = kind, .interrupt = index};
}

KernelSymbol KernelEventReader::symbol_at(uint64_t address) {
  const auto [entry, is_new] = symbols_.try_emplace(address);
  if (const char* name = is_new ? tep_find_function(pages_.formats(), address) : nullptr)
    entry->second = {tep_find_function_address(pages_.formats(), address) - code_start_, name};
  return entry->second;
}

void KernelEventReader::read(uint64_t horizon, std::vector<KernelEvent>& events) {
  for (uint32_t cpu = 0; cpu < buffers_.size(); cpu++) {
    const auto earlier = static_cast<std::ptrdiff_t>(events.size());
    while (read_page(cpu, events) < horizon) continue;
    std::ranges::inplace_merge(events, events.begin() + earlier, {}, &KernelEvent::time);
  }
}

/// Returns the time of its last event, or UINT64_MAX if the buffer is empty.
uint64_t KernelEventReader::read_page(uint32_t cpu, std::vector<KernelEvent>& events) {
  uint64_t last_time = UINT64_MAX;
  if (::read(buffers_[cpu].get(), page_.data(), page_.size()) <= 0) return last_time;
  const auto lose = [&](uint64_t time, uint64_t count) {
    has_lost_events_ = true;
    lost_events_ += count;
    events.push_back({time + clock_offset_, KernelEvent::Kind::loss, cpu});
  };
  pages_.read(page_, lose, [&](tep_record& record) {
    last_time = record.ts + clock_offset_;
    decode(cpu, record, events);
  });
  return last_time;
}

bool KernelEventReader::is_own_system_call(const Format& format, const tep_record& record) const {
  if (!format.second) return false;
  const auto argument = [&](size_t index) {
    const auto size = static_cast<size_t>(tep_get_long_size(pages_.formats()));
    uint32_t low = 0;
    std::memcpy(&low, static_cast<const char*>(record.data) + format.second->offset + index * size,
                sizeof low);
    return low;
  };
  return argument(5) == abi::own_call_mark(number_in(format.first, record), argument(0), argument(1));
}

void KernelEventReader::decode(uint32_t cpu, tep_record& record, std::vector<KernelEvent>& events) {
  using enum KernelEvent::Kind;
  constexpr int in_interrupt = TRACE_FLAG_HARDIRQ | TRACE_FLAG_SOFTIRQ | 0x40;
  const auto found = formats_by_id_.find(tep_data_type(pages_.formats(), &record));
  if (found == formats_by_id_.end()) return;
  const Format& format = found->second;
  KernelEvent event{record.ts + clock_offset_, format.kind, cpu,
                    static_cast<uint32_t>(tep_data_pid(pages_.formats(), &record))};
  if (format.kind == system_call && is_own_system_call(format, record)) event.kind = own_system_call;
  event.address = format.kind >= call ? number_in(format.first, record) : format.interrupt;
  if (format.kind == call) event.return_address = number_in(format.second, record);
  if (format.kind > call) event.level = static_cast<int32_t>(number_in(format.second, record));
  // With entries alone, nothing tells where an interrupt's calls belong.
  const bool is_wanted =
      format.kind == call ? !(tep_data_flags(pages_.formats(), &record) & in_interrupt) : format.kind != loss;
  if (is_wanted) events.push_back(event);
  if (format.tracepoint.empty()) return;
  event.kind = tracepoint;
  event.name = format.tracepoint;
  event.text = pages_.text_of(record);
  events.push_back(std::move(event));
}

} // namespace tracer::recorder

#include "recorder/kernel/kernel_events.h"

#include "abi/own_calls.h"
#include "utils/error.h"

#include <unistd.h>

#include <algorithm>

namespace tracer::recorder {
namespace {

uint64_t number_in(tep_format_field* field, const tep_record& record) {
  unsigned long long number = 0;
  if (field) tep_read_number_field(field, record.data, &number);
  return number;
}

std::string text_of(tep_handle* formats, tep_record& record) {
  trace_seq text;
  trace_seq_init(&text);
  tep_print_event(formats, &text, &record, "%s", TEP_PRINT_INFO);
  std::string copy(text.buffer, text.len);
  trace_seq_destroy(&text);
  return copy;
}

} // namespace

/// The library could load all formats and symbols itself, but thousands of files take a board seconds.
KernelEventReader::KernelEventReader(const TracingInstance& instance,
                                     const std::vector<std::string>& tracepoints, int64_t clock_offset)
    : instance_(instance), page_(static_cast<size_t>(getpagesize())), clock_offset_(clock_offset) {
  using enum KernelEvent::Kind;
  std::string header = instance.read("events/header_page");
  tep_parse_header_page(formats_.get(), header.data(), header.size(), sizeof(long));
  // A 32-bit recorder may run on a 64-bit kernel.
  const int word_size = tep_get_header_page_size(formats_.get());
  tep_set_long_size(formats_.get(), word_size);
  page_reader_.reset(
      kbuffer_alloc(word_size == 8 ? KBUFFER_LSIZE_8 : KBUFFER_LSIZE_4, KBUFFER_ENDIAN_LITTLE));

  const std::string symbols = try_read_file("/proc/kallsyms").value_or("");
  if (const size_t name = symbols.find(" _stext\n"); name != std::string::npos)
    code_start_ = std::strtoull(symbols.c_str() + (symbols.rfind('\n', name) + 1), nullptr, 16);
  tep_parse_kallsyms(formats_.get(), symbols.c_str());

  expect("raw_syscalls", "sys_enter", system_call, "id", "args");
  expect("raw_syscalls", "sys_exit", system_call_end, "id", "ret");
  expect("ftrace", "function", call, "ip", "parent_ip");
  expect("ftrace", "funcgraph_entry", entry, "func", "depth");
  expect("ftrace", "funcgraph_exit", exit, "func", "depth");
  for (const std::string& name : tracepoints)
    if (const tep_event* event = load_format(name.substr(0, name.find(':')), name.substr(name.find(':') + 1)))
      formats_by_id_[event->id].tracepoint = name;
  if (!tracepoints.empty())
    tep_parse_printk_formats(
        formats_.get(),
        try_read_file(fmt::format("{}/printk_formats", instance.root())).value_or("").c_str());
}

void KernelEventReader::open_buffers() {
  for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++)
    buffers_.push_back(instance_.open(fmt::format("per_cpu/cpu{}/trace_pipe_raw", cpu)));
}

tep_event* KernelEventReader::load_format(const std::string& system, const std::string& name) {
  if (tep_event* known = tep_find_event_by_name(formats_.get(), system.c_str(), name.c_str())) return known;
  const std::string text = instance_.read(fmt::format("events/{}/{}/format", system, name));
  if (!text.empty()) tep_parse_event(formats_.get(), text.data(), text.size(), system.c_str());
  return tep_find_event_by_name(formats_.get(), system.c_str(), name.c_str());
}

void KernelEventReader::expect(const char* system, const char* name, KernelEvent::Kind kind,
                               const char* first, const char* second) {
  if (tep_event* event = load_format(system, name))
    formats_by_id_[event->id] = {kind, tep_find_field(event, first), tep_find_field(event, second)};
}

KernelSymbol KernelEventReader::symbol_at(uint64_t address) {
  const auto [entry, is_new] = symbols_.try_emplace(address);
  if (const char* name = is_new ? tep_find_function(formats_.get(), address) : nullptr)
    entry->second = {tep_find_function_address(formats_.get(), address) - code_start_, name};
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
  kbuffer* reader = page_reader_.get();
  if (::read(buffers_[cpu].get(), page_.data(), page_.size()) <= 0 ||
      kbuffer_load_subbuffer(reader, page_.data()) != 0)
    return UINT64_MAX;
  tep_record record = {};
  record.cpu = static_cast<int>(cpu);
  const int missed = kbuffer_missed_events(reader);
  record.data = kbuffer_read_event(reader, &record.ts);
  if (missed) {
    has_lost_events_ = true;
    lost_events_ += static_cast<uint64_t>(std::max(missed, 0));
    events.push_back({record.ts + clock_offset_, KernelEvent::Kind::loss, cpu});
  }
  uint64_t last_time = UINT64_MAX;
  for (; record.data; record.data = kbuffer_next_event(reader, &record.ts)) {
    record.size = kbuffer_event_size(reader);
    last_time = record.ts + clock_offset_;
    decode(record, events);
  }
  return last_time;
}

bool KernelEventReader::is_own_system_call(const Format& format, const tep_record& record) const {
  if (!format.second) return false;
  const auto argument = [&](size_t index) {
    const auto size = static_cast<size_t>(tep_get_long_size(formats_.get()));
    uint32_t low = 0;
    std::memcpy(&low, static_cast<const char*>(record.data) + format.second->offset + index * size,
                sizeof low);
    return low;
  };
  return argument(5) == abi::own_call_mark(number_in(format.first, record), argument(0), argument(1));
}

void KernelEventReader::decode(tep_record& record, std::vector<KernelEvent>& events) {
  using enum KernelEvent::Kind;
  constexpr int in_interrupt = TRACE_FLAG_HARDIRQ | TRACE_FLAG_SOFTIRQ | 0x40;
  const auto found = formats_by_id_.find(tep_data_type(formats_.get(), &record));
  if (found == formats_by_id_.end()) return;
  const Format& format = found->second;
  KernelEvent event{record.ts + clock_offset_, format.kind, static_cast<uint32_t>(record.cpu),
                    static_cast<uint32_t>(tep_data_pid(formats_.get(), &record))};
  if (format.kind == system_call && is_own_system_call(format, record)) event.kind = own_system_call;
  if (format.kind >= call) event.address = number_in(format.first, record);
  if (format.kind == call) event.return_address = number_in(format.second, record);
  if (format.kind > call) event.level = static_cast<int32_t>(number_in(format.second, record));
  // With entries alone, nothing tells where an interrupt's calls belong.
  const bool is_wanted =
      format.kind == call ? !(tep_data_flags(formats_.get(), &record) & in_interrupt) : format.kind != loss;
  if (is_wanted) events.push_back(event);
  if (format.tracepoint.empty()) return;
  event.kind = tracepoint;
  event.name = format.tracepoint;
  event.text = text_of(formats_.get(), record);
  events.push_back(std::move(event));
}

} // namespace tracer::recorder

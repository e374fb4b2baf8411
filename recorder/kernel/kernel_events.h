// Reads the buffers of a tracing instance.
#pragma once

#include "recorder/kernel/kernel_stack.h"
#include "recorder/kernel/tracing_instance.h"
#include "trace/kernel_pages.h"

#include <unordered_map>

namespace tracer::recorder {

/// Each has the tracepoints NAME_entry and NAME_exit, if the machine has it at all.
struct InterruptKind {
  const char* system;
  const char* name;
};

inline constexpr InterruptKind interrupt_kinds[] = {
    {"irq", "irq_handler"},           {"irq", "softirq"},
    {"irq_vectors", "local_timer"},   {"irq_vectors", "reschedule"},
    {"irq_vectors", "call_function"}, {"irq_vectors", "call_function_single"}};

struct KernelEvent {
  enum class Kind : uint8_t {
    loss,            ///< Its CPU's buffer was full, and has lost what came before this.
    own_system_call, ///< The runtime begins one.
    system_call,
    system_call_end,
    interrupt,
    interrupt_end,
    call,
    entry,
    exit,
    tracepoint,
  };

  uint64_t time;
  Kind kind;
  uint32_t cpu;
  uint32_t tid = 0;
  int32_t level = 0;
  uint64_t address = 0; ///< For an interrupt, its index in `interrupt_kinds`.
  uint64_t return_address = 0;
  std::string_view name = {}; ///< Of a tracepoint, as is the next.
  std::string text = {};
};

class KernelEventReader {
public:
  /// `tracepoints` are those that are to show, as in `sched:sched_switch`. `clock_offset` is added to all
  /// times.
  KernelEventReader(const TracingInstance& instance, const std::vector<std::string>& tracepoints,
                    int64_t clock_offset);

  /// The instance can't be removed while a child has these, so call this after every fork.
  void open_buffers();
  /// Adds all that happened before `horizon`, and perhaps more. `events` stays in order of time.
  void read(uint64_t horizon, std::vector<KernelEvent>& events);
  /// Its name is empty if the kernel lists none.
  KernelSymbol symbol_at(uint64_t address);
  /// Whether the kernel lets us see where its functions are.
  bool has_symbols() const { return code_start_ != 0; }

  bool has_lost_events() const { return has_lost_events_; }
  /// As far as the kernel has counted them.
  uint64_t lost_events() const { return lost_events_; }

private:
  struct Format {
    KernelEvent::Kind kind = KernelEvent::Kind::loss; ///< That stands for none.
    tep_format_field* first = nullptr;
    tep_format_field* second = nullptr;
    std::string tracepoint = {}; ///< Empty unless it is to show as one.
    size_t interrupt = 0;
  };

  tep_event* load_format(const std::string& system, const std::string& name);
  void expect(const char* system, const char* name, KernelEvent::Kind kind, const char* first,
              const char* second);
  void expect_interrupts();
  uint64_t read_page(uint32_t cpu, std::vector<KernelEvent>& events);
  void decode(uint32_t cpu, tep_record& record, std::vector<KernelEvent>& events);
  bool is_own_system_call(const Format& format, const tep_record& record) const;

  const TracingInstance& instance_;
  trace::KernelPageReader pages_;
  std::unordered_map<int, Format> formats_by_id_;
  std::unordered_map<uint64_t, KernelSymbol> symbols_;
  std::vector<Fd> buffers_; ///< By CPU.
  std::vector<uint8_t> page_;
  int64_t clock_offset_;
  uint64_t code_start_ = 0;
  bool has_lost_events_ = false;
  uint64_t lost_events_ = 0;
};

} // namespace tracer::recorder

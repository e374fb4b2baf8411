#include "recorder/kernel/kernel_watch.h"

#include "recorder/kernel/kernel_events.h"
#include "recorder/system/procfs.h"
#include "recorder/system/schedule.h"
#include "utils/error.h"
#include "utils/text.h"

#include <unistd.h>

#include <algorithm>

namespace tracer::recorder {
namespace {

std::vector<std::string> choose_tracepoints(const std::vector<std::string>& globs) {
  std::vector<std::string> chosen;
  for (const std::string& glob : globs) {
    const size_t before = chosen.size();
    std::ranges::move(list_tracepoints(glob), std::back_inserter(chosen));
    if (chosen.size() == before)
      fail("-E: the kernel has no tracepoint '{}'. As root, --list-event shows those that it has", glob);
  }
  return chosen;
}

/// The kernel's own size holds some milliseconds of all its calls, which is less than we may sleep.
uint64_t usual_size_for_functions() {
  constexpr uint64_t most_for_one = 16 << 20;
  const auto memory = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<uint64_t>(getpagesize());
  return std::min(most_for_one, memory / 32 / static_cast<uint64_t>(sysconf(_SC_NPROCESSORS_CONF)));
}

} // namespace

class KernelWatch::Session {
public:
  Session(const KernelOptions& options, abi::SystemClock clock)
      : depth_(options.depth), tracepoints_(choose_tracepoints(options.events)) {
    instance_.write("tracing_on", "0");
    instance_.write("trace_clock", clock == abi::SystemClock::boot_time       ? "boot"
                                   : clock == abi::SystemClock::monotonic_raw ? "mono_raw"
                                                                              : "mono");
    if (const uint64_t size = options.buffer_size ? options.buffer_size
                              : depth_ > 1        ? usual_size_for_functions()
                                                  : 0)
      instance_.write("buffer_size_kb", std::to_string((size + 1023) / 1024));
    reader_.emplace(instance_, tracepoints_, namespace_offset(clock));
    if (depth_ > 0) choose_tracer();
  }

  /// Nothing is switched on before the kernel knows whose it is to be.
  void follow(uint32_t pid) {
    std::string tids = fmt::format("{} ", pid);
    for (const uint32_t tid : numbered_entries(fmt::format("/proc/{}/task", pid)))
      tids += fmt::format("{} ", tid);
    instance_.write("options/event-fork", "1");
    instance_.write("set_event_pid", tids);
    for (const std::string& name : tracepoints_) instance_.write("set_event", name);
    if (depth_ > 0) {
      instance_.write("options/function-fork", "1");
      instance_.write("set_ftrace_pid", tids);
      instance_.write("events/raw_syscalls/enable", "1");
      for (const auto& [system, name] : interrupt_kinds)
        if (instance_.try_write(fmt::format("events/{}/{}_exit/enable", system, name), "1"))
          instance_.write(fmt::format("events/{}/{}_entry/enable", system, name), "1");
      instance_.write("current_tracer", has_exits_ ? "function_graph" : "function");
    }
    reader_->open_buffers();
    instance_.write("tracing_on", "1");
  }

  std::vector<KernelStep> collect(uint64_t horizon) {
    reader_->read(horizon, events_);
    const auto end = std::ranges::lower_bound(events_, horizon, {}, &KernelEvent::time);
    for (auto event = events_.begin(); event != end; ++event) take(*event);
    events_.erase(events_.begin(), end);
    return std::exchange(steps_, {});
  }

  std::vector<trace::LeftOut> omissions() const {
    std::vector<trace::LeftOut> all;
    if (reader_->has_lost_events())
      all.push_back({"the kernel's events", reader_->lost_events(), "", "its buffer was full",
                     "give a larger --kernel-buffer"});
    if (depth_ > 1 && !has_exits_)
      all.push_back(
          {"the exits of the kernel's inner functions", 0, "",
           "a tracing instance of this kernel has no function_graph, so each lasts until the next call",
           "Linux has that from 6.10, with CONFIG_FUNCTION_GRAPH_TRACER"});
    return all;
  }

private:
  /// A task that is in the kernel.
  struct Task {
    KernelStack stack;
    bool is_in_own_call = false;
    uint32_t cpu = 0; ///< Of its last event.
  };

  void choose_tracer() {
    const std::string list = instance_.read("available_tracers");
    const auto is_offered = [&](std::string_view tracer) {
      return std::ranges::count(split(std::string_view(list).substr(0, list.find('\n')), ' '), tracer) > 0;
    };
    if (!is_offered("function") || !instance_.has("set_ftrace_pid") ||
        !instance_.has("events/raw_syscalls/enable"))
      fail("-k: this kernel can't trace its functions. It needs CONFIG_FUNCTION_TRACER, and tracepoints for "
           "system calls");
    if (!reader_->has_symbols())
      fail("-k: /proc/kallsyms hides the addresses of the kernel's functions. Run as root, with `sysctl "
           "kernel.kptr_restrict=1`");
    has_exits_ = is_offered("function_graph");
    if (depth_ > 1)
      leave_clock_untraced();
    else if (instance_.has("set_ftrace_filter"))
      trace_only_handlers();
  }

  /// Then the rest of the kernel runs at its full speed.
  void trace_only_handlers() const {
    instance_.write("set_ftrace_filter", "*sys_*");
    for (const std::string_view name : page_fault_handlers)
      instance_.try_write("set_ftrace_filter", std::string(name));
    if (!has_exits_) instance_.try_write("set_ftrace_filter", std::string(page_fault_unlock));
  }

  /// Otherwise each event's own reading of the time would show as more calls. x86's counter is never traced.
  void leave_clock_untraced() const {
    const std::string source =
        try_read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource").value_or("");
    if (source.starts_with("tsc")) return;
    instance_.try_write("set_ftrace_notrace", source.starts_with("arch_sys_counter") ? "arch_counter_read"
                                              : source.starts_with("kvm-clock")      ? "kvm_clock_get_cycles"
                                                                                : "clocksource_mmio_read*");
  }

  void take(KernelEvent& event) {
    if (event.kind == KernelEvent::Kind::loss) return lose_tasks_on(event.cpu);
    const auto task = tasks_.try_emplace(event.tid, Task{{event.tid, depth_, steps_}}).first;
    take(event, task->second);
    if (!task->second.stack.is_in_kernel()) tasks_.erase(task);
  }

  void take(KernelEvent& event, Task& task) {
    using enum KernelEvent::Kind;
    const auto interrupt_kind = [&] {
      return KernelSymbol{event.address, interrupt_kinds[event.address].name};
    };
    task.cpu = event.cpu;
    switch (event.kind) {
    case own_system_call:
    case system_call:
      task.is_in_own_call = event.kind == own_system_call;
      return task.stack.begin_system_call(event.time, !task.is_in_own_call);
    case system_call_end: return task.stack.end_system_call(event.time);
    case interrupt: return task.stack.begin_interrupt(event.time, interrupt_kind());
    case interrupt_end: return task.stack.end_interrupt(event.time, interrupt_kind());
    case call:
      return task.stack.call(event.time, reader_->symbol_at(event.address), event.return_address,
                             reader_->symbol_at(event.return_address - 1));
    case entry: return task.stack.enter(event.time, reader_->symbol_at(event.address), event.level);
    case exit: return task.stack.leave(event.time, event.level);
    case tracepoint:
      if (!task.is_in_own_call)
        steps_.push_back(
            {event.time, event.tid, KernelStep::Kind::event, 0, event.name, 0, std::move(event.text)});
      return;
    case loss: return;
    }
  }

  void lose_tasks_on(uint32_t cpu) {
    for (auto& [tid, task] : tasks_)
      if (task.cpu == cpu) task.stack.lose_track();
  }

  uint32_t depth_;
  bool has_exits_ = false;
  TracingInstance instance_;
  std::vector<std::string> tracepoints_;
  std::optional<KernelEventReader> reader_;
  std::vector<KernelEvent> events_; ///< From the last horizon on.
  std::vector<KernelStep> steps_;
  std::unordered_map<uint32_t, Task> tasks_;
};

KernelWatch::KernelWatch(const KernelOptions& options, abi::SystemClock clock)
    : session_(std::make_unique<Session>(options, clock)) {}
KernelWatch::~KernelWatch() = default;

void KernelWatch::follow(uint32_t pid) { session_->follow(pid); }
std::vector<KernelStep> KernelWatch::collect(uint64_t horizon) { return session_->collect(horizon); }
std::vector<trace::LeftOut> KernelWatch::omissions() const { return session_->omissions(); }

} // namespace tracer::recorder

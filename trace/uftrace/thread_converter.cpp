#include "trace/uftrace/thread_converter.h"

#include "utils/text.h"

#include <fmt/format.h>

namespace tracer::trace::uftrace {
namespace {

class ThreadConverter {
public:
  ThreadConverter(Workspace& workspace, const Task& task)
      : workspace_(workspace), task_(task), process_(workspace.tasks.process_of(task)),
        schedule_(workspace.schedules[task.tid]), side_records_(workspace.side.by_tid[task.tid]),
        file_name_(fmt::format("{}.dat", task.tid)), records_(workspace.folder.open(file_name_), process_) {}

  void run() {
    constexpr uint64_t progress_step = 1 << 20;
    uint64_t reported = 0;
    while (const auto record = records_.next()) {
      if (record->type() != Record::Type::lost) add_side_records_before(record->time);
      if (record->type() == Record::Type::lost)
        skip_lost_records(*record);
      else if (record->type() == Record::Type::event)
        convert_event(*record);
      else
        convert_call(*record);
      if (records_.position() - reported < progress_step) continue;
      workspace_.progress.advance(progress_step);
      reported += progress_step;
    }
    add_side_records_before(UINT64_MAX);
    end_image();
    if (records_.damaged_bytes() > 0) workspace_.skipped.damaged_bytes[file_name_] = records_.damaged_bytes();
  }

private:
  void convert_call(const Record& record) {
    const bool is_first = !std::exchange(has_had_call_, true);
    const bool starts_image = !encoder_ || record.time >= image_end_;
    if (starts_image) start_image(record.time);
    close_kernel_calls(INT32_MIN, Ending::unknown);
    const CalledFunction& function = workspace_.functions.at(*image_, record.address(), record.time);
    if (is_first && record.type() == Record::Type::exit) inherit_calls(function, record.time);
    if (std::exchange(has_lost_records_, false) && !starts_image) add_gap_before(record, function);
    add_switches_before(record.time);
    if (record.type() == Record::Type::entry)
      enter(record, function);
    else
      leave(record, function);
  }

  void enter(const Record& record, const CalledFunction& function) {
    const bool wraps =
        record.depth() == 0 && !stack_.empty() && (stack_.back().depth + 1) % Record::depth_limit == 0;
    const uint32_t depth = wraps ? stack_.back().depth + 1 : full_depth(record);
    close_from(depth, record.time, Ending::unknown);
    stack_.push_back({&function, depth});
    encoder_->enter(function.id, record.time);
    if (const auto text = read_values(record, function.arguments))
      encoder_->attach(format::Attachment::arguments, record.time, *text);
    if (function.forks && stack_.size() <= Record::depth_limit)
      workspace_.fork_stacks[{task_.pid, record.time}] = stack_;
  }

  /// After longjmp, uftrace records a second exit of setjmp, and none for the calls that were skipped.
  void leave(const Record& record, const CalledFunction& function) {
    const auto text = read_values(record, function.result);
    const uint32_t depth = full_depth(record);
    const bool had_callees = close_from(depth + 1, record.time, Ending::unwound);
    if (stack_.empty() || stack_.back().function != &function || stack_.back().depth != depth) {
      if (!close_from(depth, record.time, Ending::unwound) && !had_callees) ++workspace_.skipped.stray_exits;
      return;
    }
    if (text) encoder_->attach(format::Attachment::result, record.time, *text);
    encoder_->leave(record.time);
    stack_.pop_back();
  }

  uint32_t full_depth(const Record& record) const {
    return record.depth() +
           (stack_.empty() ? 0 : stack_.back().depth / Record::depth_limit * Record::depth_limit);
  }

  /// Returns whether any call was that deep.
  bool close_from(uint32_t depth, uint64_t time, Ending ending) {
    const size_t before = stack_.size();
    for (; !stack_.empty() && stack_.back().depth >= depth; stack_.pop_back())
      encoder_->leave(ending == Ending::unknown ? encoder_->last_time() : time, ending);
    return stack_.size() < before;
  }

  std::optional<std::string> read_values(const Record& record, const std::vector<ValueSpec>& specs) {
    if (!record.has_data()) return std::nullopt;
    auto decoded = workspace_.functions.values().decode(specs, records_.ahead(ValueDecoder::max_size),
                                                        *image_, record.time);
    if (specs.empty()) decoded.reset();
    if (records_.skip_data(decoded ? std::optional(decoded->size) : std::nullopt) && decoded)
      return std::move(decoded->text);
    ++workspace_.skipped.values;
    return std::nullopt;
  }

  void skip_lost_records(const Record& record) {
    workspace_.skipped.lost_records += record.address();
    has_lost_records_ = true;
  }

  /// The gap goes beneath the innermost call that is still open after it.
  void add_gap_before(const Record& record, const CalledFunction& function) {
    const uint32_t depth = full_depth(record);
    close_from(depth + 1, record.time, Ending::unknown);
    if (record.type() == Record::Type::entry || (!stack_.empty() && stack_.back().function != &function))
      close_from(depth, record.time, Ending::unknown);
    encoder_->enter(workspace_.functions.event(PseudoKind::lost), encoder_->last_time());
    encoder_->leave(record.time);
  }

  /// An event's data has a 16-bit length in front.
  void convert_event(const Record& record) {
    const Bytes length = records_.ahead(record.has_data() ? sizeof(uint16_t) : 0);
    const size_t size = length.size() + (length.size() == sizeof(uint16_t) ? ByteReader(length).u16() : 0);
    const auto event = workspace_.events.decode(record.address(), records_.ahead(size).subspan(length.size()),
                                                process_.image_at(record.time), record.time);
    const bool is_whole = !record.has_data() || records_.skip_data((size + 7) / 8 * 8);
    if (!event || !is_whole) {
      ++workspace_.skipped.events;
      return;
    }
    advance_to(record.time);
    add_event(*event, record.time);
  }

  void advance_to(uint64_t time) {
    if (!encoder_ || time >= image_end_) start_image(time);
    add_switches_before(time);
  }

  void add_event(const DecodedEvent& event, uint64_t time) {
    encoder_->enter(workspace_.functions.event(event.kind, event.label), time);
    if (!event.arguments.empty()) encoder_->attach(format::Attachment::arguments, time, event.arguments);
    encoder_->leave(time);
  }

  void add_side_records_before(uint64_t time) {
    for (; !side_records_.empty() && side_records_.front().time < time;
         side_records_ = side_records_.subspan(1)) {
      const SideRecord& record = side_records_.front();
      advance_to(record.time);
      if (record.type == SideRecord::Type::event) {
        const SideEvent& event = workspace_.side.events[static_cast<size_t>(record.subject)];
        add_event({PseudoKind::probe, event.name, event.arguments}, record.time);
      } else if (record.type == SideRecord::Type::entry) {
        enter_kernel(record);
      } else {
        leave_kernel(record);
      }
    }
  }

  void enter_kernel(const SideRecord& record) {
    close_kernel_calls(record.depth, Ending::unknown);
    const bool is_outer = stack_.empty() && kernel_stack_.empty();
    encoder_->enter(
        workspace_.functions.kernel_function(workspace_.side.kernel_symbols, record.subject, is_outer),
        record.time);
    kernel_stack_.push_back(record);
  }

  /// A new task has exits with no entries.
  void leave_kernel(const SideRecord& record) {
    close_kernel_calls(int64_t{record.depth} + 1, Ending::unknown);
    if (kernel_stack_.empty() || kernel_stack_.back().depth != record.depth) return;
    if (kernel_stack_.back().subject != record.subject)
      return close_kernel_calls(record.depth, Ending::unknown);
    encoder_->leave(record.time);
    kernel_stack_.pop_back();
  }

  void close_kernel_calls(int64_t from_depth, Ending ending) {
    for (; !kernel_stack_.empty() && kernel_stack_.back().depth >= from_depth; kernel_stack_.pop_back())
      encoder_->leave(encoder_->last_time(), ending);
  }

  /// A child's first record is the exit of its parent's call of fork.
  void inherit_calls(const CalledFunction& function, uint64_t time) {
    if (task_.tid != task_.pid || !function.forks) return;
    auto fork = workspace_.fork_stacks.upper_bound({process_.parent_pid, process_.forked_at});
    if (fork == workspace_.fork_stacks.begin() || (--fork)->first.first != process_.parent_pid) return;
    stack_ = fork->second;
    for (const Frame& frame : stack_) encoder_->enter(frame.function->id, time, Opening::inherited);
  }

  /// Like uftrace, this shows time off the CPU only inside a call.
  void add_switches_before(uint64_t time) {
    const std::vector<ContextSwitch>& switches = schedule_.switches;
    for (; next_switch_ < switches.size() && switches[next_switch_].time <= time; ++next_switch_) {
      if (next_switch_ == 0 || stack_.empty()) continue;
      const ContextSwitch& out = switches[next_switch_ - 1];
      const ContextSwitch& in = switches[next_switch_];
      if (out.kind == ContextSwitch::Kind::in || in.kind != ContextSwitch::Kind::in ||
          out.time < encoder_->last_time())
        continue;
      const auto kind =
          out.kind == ContextSwitch::Kind::preempted ? PseudoKind::preempted : PseudoKind::schedule;
      encoder_->enter(workspace_.functions.event(kind), out.time);
      encoder_->leave(in.time);
    }
  }

  /// After exec the task goes on as a new thread, with the same tid.
  void start_image(uint64_t time) {
    end_image();
    image_ = &process_.image_at(time);
    const auto next = process_.images.upper_bound(time);
    image_end_ = next == process_.images.end() ? UINT64_MAX : next->first;
    thread_ = {workspace_.writer.add_thread(task_.tid, task_.pid, process_.parent_pid, ""), task_.tid,
               task_.pid, process_.parent_pid, ""};
    encoder_.emplace(workspace_.writer, thread_.id);
  }

  void end_image() {
    if (!encoder_) return;
    const uint64_t time = encoder_->last_time();
    close_kernel_calls(INT32_MIN, Ending::still_running);
    close_from(0, time, Ending::still_running);
    encoder_->flush();
    const auto later_name = schedule_.names.upper_bound(time);
    thread_.name =
        later_name == schedule_.names.begin() ? file_name(image_->program) : std::prev(later_name)->second;
    workspace_.writer.write(thread_);
  }

  Workspace& workspace_;
  Task task_;
  const Process& process_;
  const Schedule& schedule_;
  std::span<const SideRecord> side_records_; ///< Those that are still to come.
  std::string file_name_;
  RecordReader records_;
  size_t next_switch_ = 0;
  bool has_lost_records_ = false;
  bool has_had_call_ = false;

  const Image* image_ = nullptr;
  uint64_t image_end_ = 0;
  Thread thread_;
  std::optional<ChunkEncoder> encoder_;
  std::vector<Frame> stack_;
  std::vector<SideRecord> kernel_stack_; ///< The entries of the kernel's calls beneath those.
};

} // namespace

void convert_thread(Workspace& workspace, const Task& task) { ThreadConverter(workspace, task).run(); }

} // namespace tracer::trace::uftrace

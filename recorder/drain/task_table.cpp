#include "recorder/drain/task_table.h"

namespace tracer::recorder {

void TaskTable::find_exited(bool checks_all) {
  for (auto& thread : threads_)
    if (thread.state == State::running && (checks_all || thread.task->is_finishing()) &&
        !host_.thread_exists(thread.task->pid(), thread.task->tid()))
      thread.state = State::exited;
  if (!checks_all) return;
  for (auto& [serial, process] : processes_)
    if (process.state == State::running && !host_.thread_exists(process.task->pid(), process.task->pid()))
      process.state = State::exited;
}

void TaskTable::note_living() {
  for (auto& thread : threads_)
    if (thread.state == State::running && !thread.task->is_finishing())
      thread.time_seen_alive =
          std::max(thread.time_seen_alive, host_.time_seen_alive(thread.task->pid(), thread.task->tid()));
}

void TaskTable::mark_all_exited() {
  for (auto& [serial, process] : processes_) process.state = State::exited;
  for (auto& thread : threads_) thread.state = State::exited;
}

void TaskTable::begin_reaping() {
  for (auto& thread : threads_)
    if (thread.state == State::exited) thread.state = State::reapable;
  for (auto& [serial, process] : processes_)
    if (process.state == State::exited) process.state = State::reapable;
}

void TaskTable::reap(const std::function<void(const EndedThread&)>& end_thread) {
  std::set<const TracedProcess*> reaped;
  for (const auto& [serial, process] : processes_)
    if (process.state == State::reapable) reaped.insert(process.task.get());
  const auto is_ready = [&](const auto& thread) {
    return thread.state == State::reapable || reaped.contains(&thread.task->process());
  };
  for (const auto& thread : threads_) {
    if (!is_ready(thread)) continue;
    end_thread({*thread.task, thread.time_seen_alive, thread.has_called_exec});
    release(thread.task->slot());
  }
  std::erase_if(threads_, is_ready);
  if (reaped.empty()) return;

  constexpr size_t most_recently_reaped = 8;
  for (const auto& [serial, process] : processes_) {
    if (process.state != State::reapable) continue;
    release(process.task->slot());
    reaped_[serial] = process.task;
    recently_reaped_.push_back(process.task);
    if (recently_reaped_.size() > most_recently_reaped) recently_reaped_.pop_front();
  }
  std::erase_if(processes_, [](const auto& entry) { return entry.second.state == State::reapable; });
  std::erase_if(reaped_, [](const auto& entry) { return entry.second.expired(); });
}

void TaskTable::release(uint32_t slot) {
  if (slot == Thread::no_slot) return;
  is_adopted_[slot] = false;
  if (memory_.slot(slot).ring.link || memory_.slot(slot).ring.serial)
    for (uint32_t further = 0; further < memory_.slot_count(); further++)
      if (load_acquire(memory_.session().owners[further]) == (slot | abi::owner_is_ring))
        memory_.release(further);
  memory_.release(slot);
}

/// Whatever a parent sent before its child appeared is taken before the child is.
void TaskTable::serve() {
  is_adopted_.resize(memory_.slot_count());
  const auto new_processes = find_new_processes();
  for (const auto& [serial, process] : processes_) serve(process.task);
  for (const auto& [serial, slot] : new_processes) adopt_process(serial, slot);
}

/// Returns slots by serial number. Looks until nothing changes, so no child is found without its parent.
std::map<uint32_t, uint32_t> TaskTable::find_new_processes() const {
  std::map<uint32_t, uint32_t> slots;
  size_t found_before = 0;
  do {
    found_before = slots.size();
    for (uint32_t slot = 0; slot < memory_.slot_count(); slot++) {
      if (is_adopted_[slot] || !(load_acquire(memory_.session().owners[slot]) & abi::owner_is_process))
        continue;
      const abi::Channel& channel = memory_.slot(slot).channel;
      if (load_acquire(channel.sent) == 0) continue;
      const abi::Message& first = channel.messages[0];
      slots[first.kind == abi::MessageKind::forked ? first.forked.serial : first.started.serial] = slot;
    }
  } while (slots.size() != found_before);
  return slots;
}

void TaskTable::adopt_process(uint32_t serial, uint32_t slot) {
  if (processes_.contains(serial)) return;
  const abi::Message first = memory_.slot(slot).channel.messages[0];
  const uint32_t pid = memory_.session().owners[slot] & ~abi::owner_is_process;
  // Whatever had this pid has called exec.
  for (auto& [other_serial, process] : processes_)
    if (process.task->pid() == pid && process.state == State::running) process.state = State::exited;
  for (auto& thread : threads_) {
    if (thread.task->pid() != pid) continue;
    thread.has_called_exec = true;
    if (thread.state == State::running) thread.state = State::exited;
  }

  std::shared_ptr<TracedProcess> parent;
  if (first.kind == abi::MessageKind::forked) {
    const auto living = processes_.find(first.forked.parent_serial);
    parent = living != processes_.end() ? living->second.task : reaped_[first.forked.parent_serial].lock();
  }
  is_adopted_[slot] = true;
  serve(processes_[serial].task = plan_.new_process(slot, pid, parent));
}

void TaskTable::serve(const std::shared_ptr<TracedProcess>& process) {
  for (const abi::Message::Thread& description : process->serve()) {
    if (description.slot >= is_adopted_.size() || is_adopted_[description.slot]) continue;
    is_adopted_[description.slot] = true;
    Thread* found = has_adopted_ ? find_thread(*process, description.tid) : nullptr;
    if (found && found->slot() == Thread::no_slot)
      found->take_slot(description);
    else
      add_thread(process, description);
  }
}

Thread& TaskTable::add_thread(const std::shared_ptr<TracedProcess>& process,
                              const abi::Message::Thread& description) {
  threads_seen_++;
  pids_seen_.insert(description.pid);
  return *threads_.emplace_back(Entry<std::unique_ptr<Thread>>{make_thread_(process, description)}).task;
}

Thread* TaskTable::find_thread(const TracedProcess& process, uint32_t tid) const {
  for (const auto& thread : threads_)
    if (thread.task->tid() == tid && &thread.task->process() == &process) return thread.task.get();
  return nullptr;
}

void TaskTable::adopt(const StackCopy& stack) {
  has_adopted_ = true;
  for (const auto& [serial, process] : processes_) {
    if (process.task->pid() != stack.pid || process.state != State::running) continue;
    Thread* found = find_thread(*process.task, stack.tid);
    const abi::Message::Thread description{stack.sp + stack.bytes.size(), Thread::no_slot, stack.tid,
                                           stack.pid, stack.parent_pid};
    (found ? *found : add_thread(process.task, description)).begin_inside(stack);
  }
}

void TaskTable::pass_on_names() {
  for (const auto& giver : threads_)
    for (const GivenName& given : giver.task->take_given_names())
      for (const auto& thread : threads_)
        if (thread.task->tid() == given.tid && &thread.task->process() == &giver.task->process())
          thread.task->rename(given.name, given.time);
}

std::vector<Thread*> TaskTable::threads() const {
  std::vector<Thread*> all;
  all.reserve(threads_.size());
  for (const auto& thread : threads_) all.push_back(thread.task.get());
  return all;
}

std::vector<uint32_t> TaskTable::live_pids() const {
  std::vector<uint32_t> pids;
  for (const auto& [serial, process] : processes_)
    if (process.state == State::running) pids.push_back(process.task->pid());
  return pids;
}

} // namespace tracer::recorder

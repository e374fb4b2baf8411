#include "recorder/drain/census.h"

namespace tracer::recorder {

void Census::look_for_deaths(bool thoroughly) {
  for (auto& [thread, life] : threads_)
    if (life == Life::alive && (thoroughly || thread->is_finishing()) &&
        !context_.host.thread_exists(thread->pid(), thread->tid()))
      life = Life::dead;
  if (!thoroughly) return;
  for (auto& [serial, process] : processes_)
    if (process.life == Life::alive &&
        !context_.host.thread_exists(process.member->pid(), process.member->pid()))
      process.life = Life::dead;
}

void Census::declare_all_dead() {
  for (auto& [serial, process] : processes_) process.life = Life::dead;
  for (auto& thread : threads_) thread.life = Life::dead;
}

void Census::prepare_burial() {
  for (auto& thread : threads_)
    if (thread.life == Life::dead) thread.life = Life::ready_for_burial;
  for (auto& [serial, process] : processes_)
    if (process.life == Life::dead) process.life = Life::ready_for_burial;
}

void Census::bury(const std::function<void(Thread&)>& farewell) {
  std::set<const Process*> buried;
  for (const auto& [serial, process] : processes_)
    if (process.life == Life::ready_for_burial) buried.insert(process.member.get());
  const auto is_ready = [&](const auto& thread) {
    return thread.life == Life::ready_for_burial || buried.contains(&thread.member->process());
  };
  for (const auto& thread : threads_) {
    if (!is_ready(thread)) continue;
    farewell(*thread.member);
    release(thread.member->slot());
  }
  std::erase_if(threads_, is_ready);
  if (buried.empty()) return;

  constexpr size_t most_recently_buried = 8;
  for (const auto& [serial, process] : processes_) {
    if (process.life != Life::ready_for_burial) continue;
    release(process.member->slot());
    buried_[serial] = process.member;
    recently_buried_.push_back(process.member);
    if (recently_buried_.size() > most_recently_buried) recently_buried_.pop_front();
  }
  std::erase_if(processes_, [](const auto& entry) { return entry.second.life == Life::ready_for_burial; });
  std::erase_if(buried_, [](const auto& entry) { return entry.second.expired(); });
}

void Census::release(uint32_t slot) {
  is_adopted_[slot] = false;
  context_.memory.release(slot);
}

/// Whatever a parent sent before its child appeared is taken before the child is.
void Census::serve() {
  is_adopted_.resize(context_.memory.slot_count());
  const auto newcomers = find_new_processes();
  for (const auto& [serial, process] : processes_) serve(process.member);
  for (const auto& [serial, slot] : newcomers) adopt_process(serial, slot);
}

/// Returns slots by serial number. Looks until nothing changes, so no child is found without its parent.
std::map<uint32_t, uint32_t> Census::find_new_processes() const {
  const SharedMemory& memory = context_.memory;
  std::map<uint32_t, uint32_t> slots;
  size_t found_before = 0;
  do {
    found_before = slots.size();
    for (uint32_t slot = 0; slot < memory.slot_count(); slot++) {
      if (is_adopted_[slot] || !(load_acquire(memory.session().owners[slot]) & abi::owner_is_process))
        continue;
      const abi::Channel& channel = memory.slot(slot).channel;
      if (load_acquire(channel.sent) == 0) continue;
      const abi::Message& first = channel.messages[0];
      slots[first.kind == abi::MessageKind::forked ? first.forked.serial : first.started.serial] = slot;
    }
  } while (slots.size() != found_before);
  return slots;
}

void Census::adopt_process(uint32_t serial, uint32_t slot) {
  if (processes_.contains(serial)) return;
  const abi::Message first = context_.memory.slot(slot).channel.messages[0];
  const uint32_t pid = context_.memory.session().owners[slot] & ~abi::owner_is_process;
  // Whatever had this pid has called exec.
  for (auto& [other_serial, process] : processes_)
    if (process.member->pid() == pid && process.life == Life::alive) process.life = Life::dead;
  for (auto& [thread, life] : threads_)
    if (thread->pid() == pid && life == Life::alive) life = Life::dead;

  std::shared_ptr<Process> parent;
  if (first.kind == abi::MessageKind::forked) {
    const auto living = processes_.find(first.forked.parent_serial);
    parent = living != processes_.end() ? living->second.member : buried_[first.forked.parent_serial].lock();
  }
  is_adopted_[slot] = true;
  serve(processes_[serial].member = std::make_shared<Process>(context_, slot, pid, parent.get()));
}

void Census::serve(const std::shared_ptr<Process>& process) {
  for (const abi::Message::Thread& description : process->serve()) {
    if (description.slot >= is_adopted_.size() || is_adopted_[description.slot]) continue;
    is_adopted_[description.slot] = true;
    threads_.push_back({std::make_unique<Thread>(context_, fork_points_, process, description)});
    threads_seen_++;
    pids_seen_.insert(description.pid);
  }
}

std::vector<Thread*> Census::threads() const {
  std::vector<Thread*> all;
  all.reserve(threads_.size());
  for (const auto& thread : threads_) all.push_back(thread.member.get());
  return all;
}

std::vector<uint32_t> Census::live_pids() const {
  std::vector<uint32_t> pids;
  for (const auto& [serial, process] : processes_)
    if (process.life == Life::alive) pids.push_back(process.member->pid());
  return pids;
}

} // namespace tracer::recorder

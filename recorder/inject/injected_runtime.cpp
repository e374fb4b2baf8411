#include "recorder/inject/injected_runtime.h"

#include "abi/layout.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace tracer::recorder {
namespace {

constexpr uint64_t agent_memory_size = 128 << 10;
/// Zeros on either side of the agent's thread pointer, where the runtime looks for a thread's id.
constexpr uint64_t agent_thread_block_size = 16 << 10;

} // namespace

std::optional<InjectedRuntime> InjectedRuntime::find(const RuntimeFile& file, const ProcessMemory& memory,
                                                     const std::vector<Mapping>& mappings) {
  for (const Mapping& mapping : mappings)
    if (mapping.is_executable && mapping.path.empty() &&
        memory.read_some(mapping.addresses.begin, file.signature().size()) == file.signature())
      return InjectedRuntime(file, mapping.addresses.begin);
  return std::nullopt;
}

bool InjectedRuntime::is_any_in(const ProcessMemory& memory, const std::vector<Mapping>& mappings) {
  constexpr size_t past_its_symbols = 4096;
  return std::ranges::any_of(mappings, [&](const Mapping& mapping) {
    if (!mapping.is_executable || !mapping.path.empty()) return false;
    const std::string start = memory.read_some(mapping.addresses.begin, past_its_symbols);
    return start.starts_with(ELFMAG) && start.find("tracer_abi_") != std::string::npos;
  });
}

InjectedRuntime InjectedRuntime::load(const RuntimeFile& file, const ProcessMemory& memory,
                                      BorrowedThread& thread) {
  const auto page_size = static_cast<uint64_t>(getpagesize());
  // After mlockall, a mapping that grows is the only kind that isn't locked and counted whole.
  const uint64_t seed =
      thread.call(system_call::mmap, {0, page_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, UINT64_MAX, 0});
  thread.try_call(system_call::munlock, {seed, page_size});
  const uint64_t size = agent_memory_size + file.size();
  const uint64_t agent_memory = thread.call(system_call::mremap, {seed, page_size, size, MREMAP_MAYMOVE});
  const uint64_t start = agent_memory + agent_memory_size;
  try {
    thread.call(system_call::mprotect, {agent_memory, agent_memory_size, PROT_READ | PROT_WRITE});
    for (const LoadSegment& segment : file.segments()) {
      const uint64_t skipped = segment.address % page_size;
      thread.call(system_call::mprotect, {start + segment.address - skipped, skipped + segment.memory_size,
                                          static_cast<uint64_t>(segment.protection)});
    }
    // The signature comes last, so that `find` passes over a copy that is only half there.
    for (auto segment = file.segments().rbegin(); segment != file.segments().rend(); ++segment)
      memory.write(start + segment->address, file.contents(*segment));
  } catch (const Error&) {
    thread.try_call(system_call::munmap, {agent_memory, size});
    throw;
  }
  return {file, start};
}

binary::AddressRange InjectedRuntime::addresses() const {
  return {start_ - agent_memory_size, start_ + file_->size()};
}

/// See abi/layout.h.
uint64_t InjectedRuntime::without_stub(const ProcessMemory& memory, uint64_t return_address) const {
  if (!file_->stubs().contains(return_address - start_)) return return_address;
  const uint32_t word_size = binary::word_size_of(file_->machine());
  const uint64_t edge = return_address / TRACER_STUB_SIZE * TRACER_STUB_SIZE + file_->stubs().size();
  return word_at(memory.read_some(edge + 2 * uint64_t{word_size}, word_size), 0, word_size);
}

std::optional<abi::Injection> InjectedRuntime::read(const ProcessMemory& memory) const {
  return memory.read<abi::Injection>(injection());
}

void InjectedRuntime::prepare(const ProcessMemory& memory, abi::Injection::Way way,
                              const std::string& session_address) const {
  abi::Injection fresh{};
  fresh.way = way;
  session_address.copy(fresh.session_address, sizeof fresh.session_address - 1);
  memory.write_value(injection(), fresh);
}

void InjectedRuntime::mark_running(const ProcessMemory& memory, bool has_other_modules) const {
  memory.write_value(injection() + offsetof(abi::Injection, has_other_modules), uint32_t{has_other_modules});
  memory.write_value(injection() + offsetof(abi::Injection, state), abi::Injection::State::running);
}

void InjectedRuntime::forget_changes(const ProcessMemory& memory) const {
  memory.write_value(injection() + offsetof(abi::Injection, change_count), uint32_t{0});
}

void InjectedRuntime::start_agent(const ProcessMemory& memory, BorrowedThread& thread,
                                  std::string_view auxv) const {
  const uint32_t word_size = binary::word_size_of(file_->machine());
  const uint64_t thread_pointer = start_ - agent_thread_block_size / 2;
  std::string self;
  append_word(self, thread_pointer, word_size); // As x86-64 has it.
  memory.write(thread_pointer, self);

  // No arguments, and no environment.
  const std::string stack = std::string(size_t{3} * word_size, '\0').append(auxv);
  const uint64_t sp = (start_ - agent_thread_block_size - stack.size()) / 16 * 16;
  memory.write(sp, stack);
  thread.start_thread(entry(), sp, thread_pointer, [&] {
    const std::optional<abi::Injection> now = read(memory);
    return !now || now->state != abi::Injection::State::starting;
  });
}

} // namespace tracer::recorder

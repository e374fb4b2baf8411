#include "recorder/inject/live_code.h"

#include "recorder/inject/interruptions.h"

#include <algorithm>
#include <bit>

namespace tracer::recorder {
namespace {

using Change = abi::CodeChange;

/// To let a thread move on.
constexpr int most_attempts = 30;

bool is_inside(const Change& change, uint64_t pc) {
  return pc > change.address && pc - change.address < change.size;
}

/// `changes` is sorted by address.
bool is_inside_any(std::span<const Change> changes, uint64_t pc) {
  auto change = std::ranges::lower_bound(changes, pc - Change::max_size, {}, &Change::address);
  for (; change != changes.end() && change->address < pc; ++change)
    if (is_inside(*change, pc)) return true;
  return false;
}

/// Returns false if other bytes are there, such as a debugger's breakpoint.
bool change_bytes(char* bytes, const Change& change) {
  const bool has_original = std::memcmp(bytes, change.original, change.size) == 0;
  if (has_original != (change.kind == Change::Kind::parting))
    std::memcpy(bytes, change.replacement, change.size);
  return has_original || change.kind != Change::Kind::patch;
}

/// With one read and one write. Returns how many couldn't be made.
uint32_t make_run(std::span<const Change> run, const ProcessMemory& memory) {
  const uint64_t start = run.front().address;
  uint64_t end = 0;
  for (const Change& change : run) end = std::max(end, change.address + change.size);
  const std::string before = memory.read_some(start, static_cast<size_t>(end - start));
  std::string after = before;
  const auto count = static_cast<uint32_t>(run.size());
  if (before.size() != end - start) return count;
  uint32_t made = 0;
  for (const Change& change : run)
    made += change_bytes(&after[static_cast<size_t>(change.address - start)], change);
  return after == before || memory.try_write(start, after) ? count - made : count;
}

} // namespace

std::vector<Change> LiveCode::read_changes() const {
  const ProcessMemory& memory = process_.memory();
  const std::optional<abi::Injection> injection = runtime_.read(memory);
  if (!injection) throw ProgramHasGone();
  const uint32_t capacity = abi::site_capacity(binary::word_size_of(process_.machine()));
  const std::string bytes =
      memory.read_some(injection->changes, std::min(injection->change_count, capacity) * sizeof(Change));
  std::vector<Change> changes(bytes.size() / sizeof(Change));
  std::ranges::copy(bytes.substr(0, changes.size() * sizeof(Change)),
                    reinterpret_cast<char*>(changes.data()));
  std::erase_if(changes, [](const Change& change) {
    return change.kind == Change::Kind::none || change.size > Change::max_size ||
           change.address > UINT64_MAX - Change::max_size;
  });
  return changes;
}

std::string LiveCode::read_stack(const StoppedThread& thread) const {
  constexpr uint64_t most = 256 << 10;
  const uint64_t sp = thread.registers.sp();
  const auto mapping =
      std::ranges::upper_bound(mappings_, sp, {}, [](const Mapping& each) { return each.addresses.end; });
  const uint64_t size = mapping == mappings_.end() ? 0 : std::min(mapping->addresses.end - sp, most);
  return process_.memory().read_some(sp, static_cast<size_t>(size));
}

/// Where it will go on, now and once its signal handlers return. A frame that has the thread's present mask
/// is most likely one that an earlier handler has left, since a handler blocks its own signal.
std::vector<uint64_t> LiveCode::places_of(const StoppedThread& thread, bool with_doubtful) const {
  std::vector<uint64_t> places{thread.registers.pc(), thread.registers.as_resumed().pc()};
  const uint64_t mask = thread.signal_mask();
  for (const SignalFrame& frame : find_signal_frames(process_.machine(), read_stack(thread)))
    if (with_doubtful || frame.mask != mask) places.push_back(frame.pc);
  return places;
}

/// Returns the places at which threads are still in the way.
std::vector<uint64_t> LiveCode::move_threads_from(const Obstacle& is_obstacle, int attempts) {
  constexpr int attempts_with_doubt = 2;
  std::vector<uint64_t> left;
  std::set<uint32_t> are_clear;
  for (int attempt = 0; attempt <= attempts; attempt++) {
    const auto is_in_the_way = [&](const StoppedThread& thread) {
      if (are_clear.contains(thread.tid)) return false;
      std::vector<uint64_t> places = places_of(thread, attempt < attempts_with_doubt);
      std::erase_if(places, std::not_fn(std::cref(is_obstacle)));
      if (places.empty()) are_clear.insert(thread.tid);
      if (attempt == attempts) std::ranges::copy(places, std::back_inserter(left));
      return attempt < attempts && !places.empty();
    };
    if (!process_.move_on(is_in_the_way)) break;
  }
  return left;
}

/// Changes at one address are made in the order given.
uint32_t LiveCode::make(std::vector<Change> changes) {
  constexpr uint64_t widest_gap = 4096; // Or a page between two would be copied for nothing.
  std::ranges::stable_sort(changes, {}, &Change::address);
  uint32_t failed = 0;
  for (const uint64_t pc :
       move_threads_from([&](uint64_t at) { return is_inside_any(changes, at); }, most_attempts))
    failed += std::erase_if(changes, [&](const Change& change) { return is_inside(change, pc); });
  for (std::span<const Change> rest = changes; !rest.empty();) {
    size_t count = 1;
    while (count < rest.size() && rest[count].address - rest[count - 1].address < widest_gap) count++;
    failed += make_run(rest.first(count), process_.memory());
    rest = rest.subspan(count);
  }
  return failed;
}

uint32_t LiveCode::patch() {
  std::vector<Change> changes = read_changes();
  std::erase_if(changes, [](const Change& change) { return change.kind == Change::Kind::parting; });
  return make(std::move(changes));
}

void LiveCode::restore() {
  // With its signals blocked, a thread in the runtime may be about to patch a new library.
  const auto may_be_patching = [&](const StoppedThread& thread) {
    return runtime_.addresses().contains(thread.registers.pc()) && std::popcount(thread.signal_mask()) >= 62;
  };
  for (int attempt = 0; attempt < most_attempts && process_.move_on(may_be_patching); attempt++) continue;

  std::vector<Change> changes = read_changes();
  // The slots come first, since they take over from patches.
  std::vector<Change> slots = changes;
  std::erase_if(slots, [](const Change& change) { return change.kind != Change::Kind::parting; });
  for (const Change& slot : slots) make_run({&slot, 1}, process_.memory());

  std::erase_if(changes, [](const Change& change) { return change.kind != Change::Kind::patch; });
  std::ranges::reverse(changes);
  for (Change& change : changes) std::swap(change.original, change.replacement);
  make(std::move(changes));
  runtime_.forget_changes(process_.memory());
}

bool LiveCode::move_threads_out_of_runtime() {
  return move_threads_from([&](uint64_t pc) { return runtime_.addresses().contains(pc); }, most_attempts)
      .empty();
}

std::vector<StackCopy> LiveCode::copy_stacks() const {
  std::vector<StackCopy> stacks;
  for (const StoppedThread& thread : process_.threads()) {
    const Registers& registers = thread.registers;
    if (runtime_.addresses().contains(registers.sp())) continue;
    StackCopy& stack = stacks.emplace_back(StackCopy{.tid = thread.tid,
                                                     .pc = registers.pc() | registers.is_thumb(),
                                                     .sp = registers.sp(),
                                                     .bytes = read_stack(thread)});
    // An earlier recording may have left its stubs.
    const auto real = [&](uint64_t word) { return runtime_.without_stub(process_.memory(), word); };
    for (const uint8_t place : registers.layout().by_dwarf_number)
      stack.registers.push_back(real(registers.words[place]));
    for (size_t at = 0, size = registers.word_size(); at + size <= stack.bytes.size(); at += size) {
      const uint64_t word = real(word_at(stack.bytes, at, registers.word_size()));
      std::memcpy(&stack.bytes[at], &word, size);
    }
  }
  return stacks;
}

} // namespace tracer::recorder

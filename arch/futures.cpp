#include "arch/futures.h"

#include "arch/common/value_tracker.h"

#include <elf.h>

namespace tracer::arch {
namespace {

using binary::FutureRole;

/// Where the panics of futures are, and on x86-64 the slots that rustc calls them through.
std::set<uint64_t> future_panics_in(const binary::ElfFile& file) {
  std::set<uint64_t> places;
  for (const binary::Function& function : file.functions())
    if (binary::is_future_panic(function.name)) places.insert(function.address);
  if (places.empty() || file.machine() != binary::Machine::x86_64) return places;

  const std::set<uint64_t> functions = places;
  if (const binary::Section* table = file.section(".got"))
    for (size_t at = 0; at < table->bytes.size(); at += sizeof(uint64_t))
      if (functions.contains(peek<uint64_t>(table->bytes, at))) places.insert(table->addresses.begin + at);
  if (const binary::Section* table = file.section(".rela.dyn"))
    for (size_t at = 0; at < table->bytes.size(); at += sizeof(Elf64_Rela))
      if (functions.contains(peek<uint64_t>(table->bytes, at + offsetof(Elf64_Rela, r_addend))))
        places.insert(peek<uint64_t>(table->bytes, at));
  return places;
}

bool refers_to(const binary::ElfFile& file, const InstructionSet& isa, const binary::Function& function,
               const std::set<uint64_t>& places) {
  const Bytes code = file.bytes_at(function.address, function.size);
  const binary::AddressRange bounds{*places.begin(), *places.rbegin() + 1};
  bool is_found = false;
  const auto consider = [&](uint64_t target) {
    is_found |= bounds.contains(target) && places.contains(target);
  };
  if (file.machine() == binary::Machine::x86_64) // Unoptimised code loads the slot, and calls a register.
    for (size_t end = sizeof(int32_t); end <= code.size(); end++)
      consider(function.address + end + sign_extend(peek<uint32_t>(code, end - sizeof(int32_t)), 32));
  else
    isa.scan_calls(code, function.address,
                   [&](const Branch& call) { consider(isa.without_mode(call.target)); });
  return is_found;
}

/// Follows the registers that hold an argument plus a constant, on top of the copies that a tracker follows.
class ArgumentSums {
public:
  struct Sum {
    Place argument; ///< `nowhere` for a constant.
    int64_t offset = 0;
  };

  ArgumentSums(const ValueTracker& tracker, uint8_t word_size) : tracker_(tracker), word_size_(word_size) {}

  /// Before the tracker steps over it. Returns the address that it loads at most `size` bytes from.
  std::optional<Sum> execute(const Instruction& instruction, uint8_t size) {
    std::optional<Sum> loaded;
    std::map<Register, Sum> results;
    sums_.erase(temporary);
    for (const Operation& operation : instruction.operations) {
      const std::optional<Sum> sum = sum_of(operation);
      if (operation.kind == Operation::load && operation.size <= size) loaded = sum;
      if (operation.kind == Operation::add && sum)
        (operation.subject == temporary ? sums_ : results)[operation.subject] = *sum;
    }
    std::erase_if(sums_, [&](const auto& entry) { return bit(instruction.writes, entry.first); });
    sums_.merge(results);
    return loaded;
  }

private:
  std::optional<Sum> value_of(Register number) const {
    if (number == no_register) return Sum();
    const Place origin = number < destination
                             ? tracker_.origin_in({ValueTracker::Cell::general, number * word_size_})
                             : Place();
    if (origin.space == Place::general) return Sum{origin};
    const auto found = sums_.find(number);
    return found == sums_.end() ? std::nullopt : std::optional(found->second);
  }

  std::optional<Sum> sum_of(const Operation& operation) const {
    const std::optional<Sum> base = value_of(operation.base);
    const std::optional<Sum> index = operation.index == temporary ? std::nullopt : value_of(operation.index);
    if (!base || !index || (base->argument && index->argument)) return std::nullopt;
    const uint64_t offset = uint64_t{0} + base->offset + index->offset + operation.offset;
    return Sum{base->argument ? base->argument : index->argument, static_cast<int32_t>(offset)};
  }

  const ValueTracker& tracker_;
  int64_t word_size_;
  std::map<Register, Sum> sums_;
};

/// A poll function starts by branching on its state, so that is the first small thing that it loads. The
/// runtime reads there unchecked, so the load must be certain to follow.
std::optional<ArgumentSums::Sum> first_small_load(ValueTracker& tracker, uint8_t word_size, uint8_t size,
                                                  uint64_t hook_site) {
  ArgumentSums sums(tracker, word_size);
  for (; const Instruction* next = tracker.next(); tracker.step()) {
    const bool probes_stack = next->address < hook_site || (next->target && *next->target <= next->address);
    if (next->flow == Flow::jump && next->is_conditional && !probes_stack) break;
    if (next->flow == Flow::call && next->address >= hook_site) break;
    if (const auto address = sums.execute(*next, size); address && address->argument)
      return next->is_conditional ? std::nullopt : address;
  }
  return std::nullopt;
}

/// Finds the constants that a function stores at one offset. It sweeps all the code, since jump tables hide
/// the paths.
class StateStores {
public:
  StateStores(CodeReader& code, const binary::Function& function, int32_t offset)
      : code_(code), bounds_(function.range()), offset_(offset) {
    const uint64_t smallest = function.is_thumb                                  ? 2
                              : code.file().machine() == binary::Machine::x86_64 ? 1
                                                                                 : 4;
    for (uint64_t address = entry_of(function); address < bounds_.end;) {
      const Instruction* instruction = code.at(address);
      address += instruction ? instruction->size : smallest;
      if (instruction) take(*instruction);
    }
  }

  std::map<uint8_t, std::vector<uint64_t>> places() const {
    std::map<uint8_t, std::vector<uint64_t>> found;
    for (const auto& [store, constants] : constants_)
      for (const auto& [state, address] : constants) {
        std::vector<uint64_t>& places = found[state];
        if (constants.size() == 1) places.push_back(store); // One that several awaits share is of none.
        add_lead_up(address, places);
      }
    for (auto& [state, places] : found)
      for (uint64_t& place : places) place = code_.isa().without_mode(place);
    return found;
  }

private:
  /// The code that makes the constant may have no line, but the test that leads there has.
  void add_lead_up(uint64_t address, std::vector<uint64_t>& places) const {
    constexpr size_t most_places = 8;
    const size_t first = places.size();
    places.push_back(address);
    for (size_t next = first; next < places.size() && next < first + most_places; next++) {
      auto [way, end] = ways_in_.equal_range(places[next]);
      const bool is_only_way = std::distance(way, end) == 1;
      for (; way != end; ++way) // A call before a jump's target may be one that never returns.
        if (is_only_way || code_.at(way->second)->flow != Flow::call) places.push_back(way->second);
    }
  }

  void take(const Instruction& instruction) {
    if (!first_load_ && is_small_access(instruction, Operation::load))
      first_load_ = instruction.operations[0];
    const bool is_padding = instruction.is_nop && !ways_in_.contains(instruction.address);
    if (instruction.falls_through() && !is_padding) ways_in_.emplace(instruction.end(), instruction.address);
    if (instruction.flow == Flow::jump && instruction.target)
      ways_in_.emplace(*instruction.target, instruction.address);

    const Bytes bytes =
        code_.file().bytes_at(code_.isa().without_mode(instruction.address), instruction.size);
    if (const Operation* store = store_in(instruction); store && store->subject == temporary)
      constants_[instruction.address].emplace(peek<uint8_t>(bytes, bytes.size() - store->size),
                                              instruction.address);
    if (const auto constant = constant_in(instruction, bytes); constant && *constant <= UINT8_MAX)
      follow(instruction, static_cast<uint8_t>(*constant));
  }

  std::optional<uint64_t> constant_in(const Instruction& instruction, Bytes bytes) const {
    if (instruction.operations.size() == 1) {
      const Operation& only = instruction.operations[0];
      if (only.kind == Operation::add && only.base == no_register && only.index == no_register)
        return only.offset;
    }
    // x86-64's move into a byte register, which is no `Operation`.
    const bool has_prefix = bytes.size() == 3 && (bytes[0] & 0xf0) == 0x40;
    const bool is_byte_move = code_.file().machine() == binary::Machine::x86_64 &&
                              bytes.size() == 2U + has_prefix && (bytes[has_prefix] & 0xf8) == 0xb0;
    return is_byte_move ? std::optional(bytes.back()) : std::nullopt;
  }

  static bool is_small_access(const Instruction& instruction, Operation::Kind kind) {
    return !instruction.operations.empty() && instruction.operations.back().kind == kind &&
           instruction.operations.back().size <= 2;
  }

  /// Null unless it stores the state. x86-64 has `temporary` for a constant at the instruction's end.
  const Operation* store_in(const Instruction& instruction) const {
    if (!is_small_access(instruction, Operation::store)) return nullptr;
    const Operation& store = instruction.operations.back();
    const Operation& address = instruction.operations[0];
    if (address.offset == offset_) return address.base == code_.convention().stack_pointer ? nullptr : &store;
    // On ARM, a large offset is kept in a register from the first load on.
    const bool is_as_loaded = first_load_ && address.base == first_load_->base &&
                              address.index == first_load_->index && address.offset == first_load_->offset;
    return is_as_loaded ? &store : nullptr;
  }

  /// Along all paths, for as long as the register keeps the constant.
  void follow(const Instruction& start, uint8_t constant) {
    constexpr size_t most_steps = 64;
    const RegisterSet holder = start.writes & (set_of(destination) - 1);
    std::vector<uint64_t> pending = {start.end()};
    for (size_t steps = 0; !pending.empty() && steps < most_steps; steps++) {
      const Instruction* next = bounds_.contains(pending.back()) ? code_.at(pending.back()) : nullptr;
      pending.pop_back();
      if (!next) continue;
      if (const Operation* store = store_in(*next)) {
        if (bit(holder, store->subject)) constants_[next->address].emplace(constant, start.address);
        continue;
      }
      if (holder & (next->writes | (next->flow == Flow::call ? code_.convention().call_clobbered : 0)))
        continue;
      if (next->falls_through()) pending.push_back(next->end());
      if (next->flow == Flow::jump && next->target) pending.push_back(*next->target);
    }
  }

  CodeReader& code_;
  binary::AddressRange bounds_;
  int32_t offset_;
  std::optional<Operation> first_load_;                       ///< The one that makes its address.
  std::multimap<uint64_t, uint64_t> ways_in_;                 ///< The instructions that lead to an address.
  std::map<uint64_t, std::map<uint8_t, uint64_t>> constants_; ///< By store: where each is made.
};

} // namespace

std::map<uint64_t, FutureRole> find_future_functions(const binary::ElfFile& file) {
  std::optional<std::set<uint64_t>> panics; // Only Rust needs them.
  std::unique_ptr<InstructionSet> isa;
  std::map<uint64_t, FutureRole> roles;
  for (const binary::Function& function : file.functions()) {
    const FutureRole role = binary::future_role_of(function.name);
    if (role == FutureRole::none) continue;
    if (!is_coroutine(role)) {
      if (!panics) panics = future_panics_in(file);
      if (panics->empty()) continue;
      if (!isa) isa = InstructionSet::of(file);
    }
    if (role != FutureRole::rust_poll || refers_to(file, *isa, function, *panics))
      roles.emplace(function.address, role);
  }
  return roles;
}

FutureLocator::FutureLocator(const binary::ElfFile& file)
    : file_(file), isa_(InstructionSet::of(file)),
      rules_(ValueRules::of(file.machine(), file.is_soft_float())) {}

FutureLocator::~FutureLocator() = default;

std::optional<FutureAccess> FutureLocator::access_in(const binary::Function& function, FutureRole role,
                                                     uint64_t hook_site) {
  const uint8_t word_size = isa_->convention().word_size;
  const auto placer = rules_->start_call(false);
  const auto next_argument = [&] {
    return placer->argument(values::scalar_type(Type::pointer, word_size))->bytes.front();
  };
  const Place first = next_argument();
  if (!is_poll(role)) return {{first, {}}};

  CodeReader code(file_, *isa_);
  ValueTracker tracker(code, *rules_, function, hook_site);
  const auto load = first_small_load(tracker, word_size, role == FutureRole::gcc_resume ? 2 : 1, hook_site);
  // The address of a large result comes before a Rust function's arguments.
  const bool is_state =
      load && load->offset >= 0 &&
      (load->argument == first || (!is_coroutine(role) && load->argument == next_argument()));
  if (is_state) return {{load->argument, static_cast<int32_t>(load->offset)}};
  return role == FutureRole::clang_resume ? std::optional(FutureAccess{first, {}}) : std::nullopt;
}

std::map<uint8_t, std::vector<uint64_t>> FutureLocator::awaits_in(const binary::Function& function,
                                                                  int32_t state_offset) {
  CodeReader code(file_, *isa_);
  return StateStores(code, function, state_offset).places();
}

} // namespace tracer::arch

#include "libmcount/values.h"

#include "libmcount/channel.h"
#include "libmcount/events.h"
#include "libmcount/lifecycle.h"
#include "libmcount/reserve.h"
#include "libmcount/session.h"

namespace tracer::runtime {

[[gnu::visibility("hidden")]] extern uint32_t
    programs[TRACER_POOL_SIZE / sizeof(uint32_t)] asm("tracer_programs");
TRACER_RESERVE(tracer_programs, TRACER_POOL_SIZE);

namespace {

constexpr ProgramHandle first_handle = 2;
static_assert(first_handle > abi::Site::has_program);

static_assert(sizeof programs / sizeof *programs + first_handle < 1U << 24, "see Edge::result_program");
uint32_t words_in_use;
uintptr_t writable_program_bytes;

const abi::CaptureProgram& program_at(ProgramHandle handle) {
  return *reinterpret_cast<const abi::CaptureProgram*>(programs + handle - first_handle);
}

struct Steps {
  const abi::Step* first;
  uint32_t count;

  const abi::Step* begin() const { return first; }
  const abi::Step* end() const { return first + count; }

  bool read_memory() const {
    for (const abi::Step& step : *this)
      if (step.source > abi::Source::vector_registers) return true;
    return false;
  }
};

Steps entry_steps(const abi::CaptureProgram& program) {
  return {reinterpret_cast<const abi::Step*>(&program + 1), program.entry_steps};
}

Steps exit_steps(const abi::CaptureProgram& program) {
  return {entry_steps(program).end(), program.exit_steps};
}

/// Where each call that is under way puts a result too large for registers. No ABI but x86-64's gives that
/// address back. Calls within one stretch of stack never share an entry. Others may, and then lose it.
class ResultAddresses {
public:
  void keep(uintptr_t frame_top, uintptr_t address) {
    Entry& entry = entry_for(frame_top);
    store(entry.address, address);
    store(entry.check, check_of(frame_top, address));
  }

  uintptr_t find(uintptr_t frame_top) {
    const Entry& entry = entry_for(frame_top);
    const uintptr_t address = load(entry.address);
    return load(entry.check) == check_of(frame_top, address) ? address : 0;
  }

private:
  static constexpr uint32_t index_bits = 16;

  struct Entry {
    uintptr_t address;
    uintptr_t check; ///< Also shows when two threads have each written half of the entry.
  };

  static uintptr_t check_of(uintptr_t frame_top, uintptr_t address) {
    return frame_top * TRACER_HASH_FACTOR + address;
  }

  Entry& entry_for(uintptr_t frame_top) {
    const uintptr_t step = frame_top / (2 * sizeof(uintptr_t));
    return entries_[(step + (step >> index_bits) * TRACER_HASH_FACTOR) % (1U << index_bits)];
  }

  Entry entries_[1U << index_bits];
};

ResultAddresses result_addresses;

class Interpreter {
public:
  Interpreter(const uintptr_t* registers, uintptr_t frame_top, uint8_t* output)
      : registers_(registers), frame_top_(frame_top), output_(output) {}

  /// Returns the end of the output.
  uint8_t* run(Steps steps) {
    if (!steps.read_memory()) return take(steps);
    const Uninterrupted uninterrupted;
    uninterrupted_ = &uninterrupted;
    take(steps);
    uninterrupted_ = nullptr;
    return output_;
  }

private:
  static constexpr uintptr_t smallest_page = 4096;

  uint8_t* take(Steps steps) {
    for (const abi::Step& step : steps) {
      uint8_t* bytes = output_ + step.has_count();
      const uint8_t count = copy(step, bytes);
      if (step.has_count()) *output_ = count;
      output_ = bytes + count;
      if (step.target == abi::unused_variable) continue;
      variables_[step.target] = 0;
      if (count == sizeof(uintptr_t)) __builtin_memcpy(&variables_[step.target], bytes, sizeof(uintptr_t));
      if (step.target == abi::result_address_variable)
        result_addresses.keep(frame_top_, variables_[step.target]);
    }
    return output_;
  }

  uint8_t copy(const abi::Step& step, uint8_t* bytes) {
    const uintptr_t pointee = variables_[step.pointer] + step.offset;
    const uintptr_t length = variables_[abi::length_variable];
    switch (step.source) {
    case abi::Source::general_registers: return copy_own(registers_, step, bytes);
    case abi::Source::vector_registers: return copy_vectors(step, bytes);
    case abi::Source::frame: return copy_memory(frame_top_ + step.offset, step.size, false, bytes);
    case abi::Source::stack:
      return copy_memory(registers_[machine::stack_pointer] + step.offset, step.size, false, bytes);
    case abi::Source::result_address: {
      const uintptr_t address = result_addresses.find(frame_top_);
      return copy_own(&address, step, bytes);
    }
    case abi::Source::pointee: return copy_memory(pointee, step.size, false, bytes);
    case abi::Source::string: return copy_memory(pointee, step.size, true, bytes);
    case abi::Source::counted_string:
      return copy_memory(pointee, length < step.size ? length : step.size, false, bytes);
    }
    return 0;
  }

  static uint8_t copy_own(const void* source, const abi::Step& step, uint8_t* bytes) {
    __builtin_memcpy(bytes, static_cast<const uint8_t*>(source) + step.offset, step.size);
    return step.size;
  }

  /// The runtime never changes them, so they are as the program left them.
  [[gnu::noinline]] static uint8_t copy_vectors(const abi::Step& step, uint8_t* bytes) {
    machine::VectorRegisters vectors;
    machine::read_vectors(vectors);
    return copy_own(&vectors, step, bytes);
  }

  uint8_t copy_memory(uintptr_t address, uint8_t size, bool ends_at_zero, uint8_t* bytes) {
    uint8_t count = 0;
    while (count < size && can_read(address + count)) {
      const uint8_t byte = bytes[count] = *reinterpret_cast<const volatile uint8_t*>(address + count);
      count++;
      if (ends_at_zero && byte == 0) break;
    }
    return count;
  }

  bool can_read(uintptr_t address) {
    const uintptr_t page = address / smallest_page;
    if (page == readable_page_ || page == address_of(registers_) / smallest_page) return true;
    if (!uninterrupted_->can_read(address, 1)) return false;
    readable_page_ = page;
    return true;
  }

  const uintptr_t* registers_;
  uintptr_t frame_top_;
  uint8_t* output_;
  const Uninterrupted* uninterrupted_ = nullptr;
  uintptr_t readable_page_ = UINTPTR_MAX;
  uintptr_t variables_[abi::variable_count] = {};
};

bool append_values(abi::EventKind kind, uint32_t edge, Steps steps, const uintptr_t* registers,
                   uintptr_t frame_top) {
  // No more of the stack than is needed: it may be a small one, for signals or a fiber.
  uint32_t room = abi::bytes_per_data_word;
  for (const abi::Step& step : steps) room += 1 + step.size;
  auto* bytes = static_cast<uint8_t*>(__builtin_alloca(room));
  const uint8_t* end = Interpreter(registers, frame_top, bytes).run(steps);
  return append(kind, edge, frame_top, {bytes, static_cast<uint32_t>(end - bytes)});
}

} // namespace

ProgramHandle program_for(const Site& site) {
  if (load(site.program) == abi::Site::has_program) {
    const Uninterrupted uninterrupted;
    if (!prepare_thread(uninterrupted)) return 0;
    const ProcessLock lock(uninterrupted);
    if (site.program == abi::Site::has_program)
      ask({.kind = abi::MessageKind::unknown_program, .unknown_site = {site.address, {}, current_tid()}},
          lock);
  }
  const ProgramHandle handle = load(site.program);
  machine::fence();
  return handle < first_handle ? 0 : handle;
}

void set_program(uintptr_t address, const uint8_t* program, uint32_t size, const ProcessLock&) {
  auto* site = const_cast<Site*>(find_site(address));
  if (!site) return;
  const uintptr_t used = words_in_use * sizeof(uint32_t);
  const bool fits =
      size <= sizeof programs - used && grow_table(programs, writable_program_bytes, used + size);
  if (!fits) count_loss(abi::Loss::programs);
  if (!fits || size == 0) return store(site->program, 0U);
  __builtin_memcpy(programs + words_in_use, program, size);
  publish(site->program, first_handle + words_in_use);
  words_in_use += size / sizeof(uint32_t);
}

bool wants_result(ProgramHandle program) { return program && program_at(program).wants_result; }

uint32_t id_of(ProgramHandle program) { return program ? program_at(program).id : 0; }

bool append_arguments(ProgramHandle program, uint32_t edge, const uintptr_t* registers, uintptr_t frame_top) {
  return append_values(abi::EventKind::enter_with_values, edge, entry_steps(program_at(program)), registers,
                       frame_top);
}

void append_result(ProgramHandle program, uint32_t edge, const uintptr_t* registers, uintptr_t frame_top) {
  append_values(abi::EventKind::leave_with_values, edge, exit_steps(program_at(program)), registers,
                frame_top);
}

} // namespace tracer::runtime

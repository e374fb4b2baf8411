#include "libmcount/values.h"

#include "libmcount/channel.h"
#include "libmcount/events.h"
#include "libmcount/filter.h"
#include "libmcount/format_arguments.h"
#include "libmcount/front_end.h"
#include "libmcount/lifecycle.h"
#include "libmcount/readings.h"
#include "libmcount/reserve.h"
#include "libmcount/safe_reads.h"
#include "libmcount/session.h"

namespace tracer::runtime {

[[gnu::visibility("hidden")]] extern uint32_t
    programs[TRACER_POOL_SIZE / sizeof(uint32_t)] asm("tracer_programs");
TRACER_RESERVE(tracer_programs, TRACER_POOL_SIZE);
/// By id, so that a library which is loaded again takes no more room.
[[gnu::visibility("hidden")]] extern ProgramHandle
    known_programs[TRACER_POOL_SIZE / 16 / sizeof(ProgramHandle)] asm("tracer_known_programs");
TRACER_RESERVE(tracer_known_programs, TRACER_POOL_SIZE / 16);

namespace {

constexpr ProgramHandle first_handle = TRACER_FIRST_PROGRAM;
static_assert(first_handle > abi::Site::has_program);

static_assert(sizeof programs / sizeof *programs + first_handle < 1U << 24, "see Edge::program");
static_assert(offsetof(abi::CaptureProgram, entry_steps) == TRACER_PROGRAM_ENTRY_STEPS &&
              offsetof(abi::CaptureProgram, wants_result) == TRACER_PROGRAM_WANTS_RESULT &&
              sizeof(abi::CaptureProgram) == TRACER_PROGRAM_SIZE &&
              offsetof(abi::Step, source) == TRACER_STEP_SOURCE &&
              offsetof(abi::Step, size) == TRACER_STEP_BYTES &&
              offsetof(abi::Step, target) == TRACER_STEP_TARGET &&
              offsetof(abi::Step, offset) == TRACER_STEP_OFFSET && sizeof(abi::Step) == TRACER_STEP_SIZE);
uint32_t words_in_use;
uintptr_t writable_program_bytes;
uintptr_t writable_known_bytes;

const abi::CaptureProgram& program_at(ProgramHandle handle) {
  return *reinterpret_cast<const abi::CaptureProgram*>(programs + handle - first_handle);
}

struct Steps {
  const abi::Step* first;
  uint32_t count;

  const abi::Step* begin() const { return first; }
  const abi::Step* end() const { return first + count; }
};

Steps entry_steps(const abi::CaptureProgram& program) {
  return {reinterpret_cast<const abi::Step*>(&program + 1), program.entry_steps};
}

Steps exit_steps(const abi::CaptureProgram& program) {
  return {entry_steps(program).end(), program.exit_steps};
}

bool keeps_future(const abi::Step& step) {
  return step.is_of_future() && step.target == abi::result_address_variable;
}

/// At a poll's entry. That can't fault, since the poll starts by reading its future too.
bool reads_future(const abi::Step& step) {
  return step.source == abi::Source::pointee && step.pointer == abi::result_address_variable;
}

} // namespace

/// Where each call that is under way puts a result too large for registers or the bytes that it reads, or
/// has its future. No ABI but x86-64's gives such an address back. Calls within one stretch of stack never
/// share an entry. Others may, and then lose it.
class ResultAddresses {
public:
  struct Kept {
    uintptr_t address;
    uintptr_t length;
  };

  void keep(uintptr_t frame_top, Kept kept) {
    Entry& entry = entry_for(frame_top);
    store(entry.kept.address, kept.address);
    store(entry.kept.length, kept.length);
    store(entry.check, check_of(frame_top, kept));
  }

  Kept find(uintptr_t frame_top) {
    const Entry& entry = entry_for(frame_top);
    const Kept kept{load(entry.kept.address), load(entry.kept.length)};
    return load(entry.check) == check_of(frame_top, kept) ? kept : Kept{};
  }

private:
  static constexpr uint32_t index_bits = TRACER_RESULT_INDEX_BITS;

  struct Entry {
    Kept kept;
    uintptr_t check; ///< Also shows when two threads have each written a part of the entry.
  };

  static uintptr_t check_of(uintptr_t frame_top, Kept kept) {
    return (frame_top * TRACER_HASH_FACTOR + kept.length) * TRACER_HASH_FACTOR + kept.address;
  }

  Entry& entry_for(uintptr_t frame_top) {
    const uintptr_t step = frame_top / (2 * sizeof(uintptr_t));
    return entries_[(step + (step >> index_bits) * TRACER_HASH_FACTOR) % (1U << index_bits)];
  }

  Entry entries_[1U << index_bits];
};

[[gnu::visibility("hidden")]] ResultAddresses result_addresses asm("tracer_result_addresses");

namespace {

/// errno is at the same distance from every thread's thread pointer.
int read_errno() {
  static uintptr_t offset;
  const uintptr_t thread = address_of(__builtin_thread_pointer());
  if (!load(offset)) {
    const int* found = front_end::find_errno();
    if (!found) return 0;
    store(offset, address_of(found) - thread);
  }
  return *reinterpret_cast<const int*>(thread + load(offset));
}

/// Each copy may write a word past its end.
class Interpreter {
public:
  Interpreter(const uintptr_t* registers, uintptr_t frame_top)
      : registers_(registers), frame_top_(frame_top) {
    variables_[abi::length_variable] = 0;
  }

  /// Returns the end of the output.
  uint8_t* run(Steps steps, uint8_t* output) {
    for (const abi::Step& step : steps) {
      const uint8_t* bytes = output + step.has_count();
      output = take(step, output);
      if (step.target == abi::unused_variable) continue;
      uintptr_t word = 0;
      if (output - bytes == sizeof word) __builtin_memcpy(&word, bytes, sizeof word);
      variables_[step.target] = word;
      if (step.target == abi::result_address_variable)
        result_addresses.keep(key_for(step), {word, variables_[abi::length_variable]});
    }
    return output;
  }

private:
  uintptr_t key_for(const abi::Step& step) const { return step.is_of_future() ? ~frame_top_ : frame_top_; }

  uint8_t* take(const abi::Step& step, uint8_t* output) {
    if (step.source == abi::Source::general_registers) [[likely]]
      return copy_own(registers_, step, output);
    if (reads_future(step)) return copy_from_future(step, output);
    uintptr_t base = 0;
    uint32_t size = step.size;
    switch (step.source) {
    case abi::Source::vector_registers: return copy_vectors(step, output);
    case abi::Source::frame: base = frame_top_; break;
    case abi::Source::stack: base = registers_[machine::stack_pointer]; break;
    case abi::Source::result_address: {
      const ResultAddresses::Kept kept = result_addresses.find(key_for(step));
      return copy_own(&kept, step, output);
    }
    case abi::Source::counted_string:
      if (variables_[abi::length_variable] < size) size = variables_[abi::length_variable];
      [[fallthrough]];
    case abi::Source::pointee:
    case abi::Source::string: base = variables_[step.pointer]; break;
    default: return take_rare(step, output);
    }
    const Until until = step.source == abi::Source::string ? Until::zero_byte : Until::size;
    *output = read_safely(output + 1, base + step.offset, size, until);
    return output + 1 + *output;
  }

  [[gnu::noinline]] uint8_t* take_rare(const abi::Step& step, uint8_t* output) {
    const uintptr_t* operands = &variables_[step.pointer];
    uintptr_t& length = variables_[abi::length_variable];
    switch (step.source) {
    case abi::Source::format_arguments:
      *output = copy_format_arguments(output + 1, step.size, *operands, registers_, frame_top_, step.offset);
      return output + 1 + *output;
    case abi::Source::listed_arguments:
      *output = copy_listed_arguments(output + 1, step.size, operands[0], operands[1]);
      return output + 1 + *output;
    case abi::Source::error_number: *output = read_errno(); return output + 1;
    case abi::Source::multiply_length: length *= *operands; break;
    case abi::Source::limit_length:
      length = static_cast<intptr_t>(length) < 0 ? 0 : length < *operands ? length : *operands;
      break;
    default: break;
    }
    return output;
  }

  static uint8_t* copy_own(const void* source, const abi::Step& step, uint8_t* output) {
    const auto* bytes = static_cast<const uint8_t*>(source) + step.offset;
    for (uint32_t done = 0; done < step.size; done += sizeof(uintptr_t))
      __builtin_memcpy(output + done, bytes + done, sizeof(uintptr_t));
    return output + step.size;
  }

  uint8_t* copy_from_future(const abi::Step& step, uint8_t* output) const {
    const auto* bytes = reinterpret_cast<const volatile uint8_t*>(variables_[step.pointer] + step.offset);
    *output++ = step.size;
    for (uint32_t i = 0; i < step.size; i++) *output++ = bytes[i];
    return output;
  }

  /// The runtime never changes them, so they are as the program left them.
  [[gnu::noinline]] static uint8_t* copy_vectors(const abi::Step& step, uint8_t* output) {
    machine::VectorRegisters vectors;
    machine::read_vectors(vectors, step.offset);
    return copy_own(&vectors, step, output);
  }

  const uintptr_t* registers_;
  uintptr_t frame_top_;
  uintptr_t variables_[abi::variable_count]; ///< A program sets each before it uses it.
};

/// Calls `use` with the steps' output, and returns what that does.
template <typename Use>
[[gnu::always_inline]] inline bool with_output(Steps steps, const uintptr_t* registers, uintptr_t frame_top,
                                               Use use) {
  // No more of the stack than is needed: it may be a small one, for signals or a fiber.
  uint32_t room = sizeof(uint64_t);
  for (const abi::Step& step : steps) room += 1 + step.size;
  auto* bytes = static_cast<uint8_t*>(__builtin_alloca(room));
  const uint8_t* end = Interpreter(registers, frame_top).run(steps, bytes);
  return use(Data{bytes, static_cast<uint32_t>(end - bytes)});
}

bool append_values(abi::EventKind kind, uint32_t edge, Steps steps, const uintptr_t* registers,
                   uintptr_t frame_top, uintptr_t sp) {
  return with_output(steps, registers, frame_top, [&](Data data) { return append(kind, edge, sp, data); });
}

/// Whether each step copies one of these registers or its low bytes, or `with_futures` a future's state.
bool copies_only(Steps steps, uint64_t registers, bool with_futures = false) {
  for (const abi::Step& step : steps) {
    if (with_futures && reads_future(step)) continue;
    const bool sets_variable = step.target != abi::unused_variable && !(with_futures && keeps_future(step));
    if (step.source != abi::Source::general_registers || sets_variable ||
        step.size - 1U >= sizeof(uintptr_t) || step.offset % sizeof(uintptr_t) != 0 ||
        !(registers >> step.offset / sizeof(uintptr_t) & 1))
      return false;
  }
  return true;
}

uint32_t shortcuts_for([[maybe_unused]] const abi::CaptureProgram& program) {
#ifdef __x86_64__
  const bool exit_has_other_work = is_filtering || takes_readings;
  const bool copies_result = program.wants_result && copies_only(exit_steps(program), machine::saved_results);
  return (copies_only(entry_steps(program), machine::saved_arguments, true) ? TRACER_COPIES_ARGUMENTS : 0) |
         (copies_result && !exit_has_other_work ? TRACER_COPIES_RESULT : 0);
#else
  return 0;
#endif
}

/// What the two steps for a Rust poll's exit give. A load from whole words needn't wait for their stores.
void append_future_state(const abi::Step& state, uint32_t edge, uintptr_t frame_top) {
  const uintptr_t address = result_addresses.find(~frame_top).address;
  uint8_t bytes[1 + sizeof address];
  const uint32_t count = read_safely(bytes, address + state.offset, 1, Until::size);
  const uintptr_t words[4] = {address, count ? uintptr_t{bytes[0]} << 8 | count : 0};
  append(abi::EventKind::leave_with_values, edge, frame_top, {words, uint32_t{sizeof address} + 1 + count});
}

ProgramHandle add_program(const uint8_t* program, uint32_t size) {
  const uint32_t first = words_in_use + 1;
  const uintptr_t end = first * sizeof(uint32_t) + size;
  if (size > sizeof programs || end > sizeof programs || !grow_table(programs, writable_program_bytes, end)) {
    count_loss(abi::Loss::programs);
    return 0;
  }
  __builtin_memcpy(programs + first, program, size);
  programs[first - 1] = shortcuts_for(program_at(first_handle + first));
  store<uint32_t>(words_in_use, end / sizeof(uint32_t));
  return first_handle + first;
}

ProgramHandle handle_for(const uint8_t* program, uint32_t size) {
  const uint32_t id = reinterpret_cast<const abi::CaptureProgram*>(program)->id;
  if (id >= sizeof known_programs / sizeof *known_programs ||
      !grow_table(known_programs, writable_known_bytes, (id + 1) * sizeof *known_programs))
    return add_program(program, size);
  if (!known_programs[id]) known_programs[id] = add_program(program, size);
  return known_programs[id];
}

} // namespace

ProgramHandle program_for(const Site& site) {
  if (load(site.program) == abi::Site::has_program) {
    const Uninterrupted uninterrupted;
    if (!prepare_thread(uninterrupted)) return 0;
    const ProcessLock lock(uninterrupted);
    if (site.program == abi::Site::has_program)
      ask({.kind = abi::MessageKind::unknown_program, .unknown_site = {site.address, {}}}, lock);
  }
  // No barrier is needed: every read of the program depends on this one for its address.
  const ProgramHandle handle = load(site.program);
  return handle < first_handle ? 0 : handle;
}

void set_program(uintptr_t address, const uint8_t* program, uint32_t size, const ProcessLock&) {
  auto* site = const_cast<Site*>(find_site(address));
  if (site && site->program == abi::Site::has_program)
    publish(site->program, size ? handle_for(program, size) : 0);
}

bool has_programs() { return load(words_in_use) != 0; }

bool wants_result(ProgramHandle program) { return program && program_at(program).wants_result; }

bool assembly_takes_arguments([[maybe_unused]] ProgramHandle program,
                              [[maybe_unused]] const machine::Call& call) {
#ifdef __x86_64__
  return true;
#else
  return copies_only(entry_steps(program_at(program)), machine::registers_for_values(call));
#endif
}

uint32_t id_of(ProgramHandle program) { return program ? program_at(program).id : 0; }

bool append_arguments(ProgramHandle program, uint32_t edge, const uintptr_t* registers, uintptr_t frame_top,
                      uintptr_t sp) {
  return append_values(abi::EventKind::enter_with_values, edge, entry_steps(program_at(program)), registers,
                       frame_top, sp);
}

#ifdef __x86_64__
/// For an entry whose edge the assembly has found. If it returns false, `tracer_enter` takes the call.
extern "C" [[gnu::flatten]] bool tracer_enter_with_values(const uintptr_t* registers, uintptr_t stub,
                                                          uintptr_t frame_top) {
  const Edge& edge = edge_of(stub);
  return with_output(entry_steps(program_at(edge.program)), registers, frame_top, [&](Data data) {
    return try_append(abi::EventKind::enter_with_values, number_of(edge), frame_top, data);
  });
}
#endif

void append_result(ProgramHandle program, uint32_t edge, const uintptr_t* registers, uintptr_t frame_top) {
  constexpr auto kind = abi::EventKind::leave_with_values;
  const Steps steps = exit_steps(program_at(program));
  // Most results are one register, which needs no copy of its own.
  if (steps.count == 1 && steps.first->source == abi::Source::general_registers)
    append(kind, edge, frame_top,
           {reinterpret_cast<const uint8_t*>(registers) + steps.first->offset, steps.first->size});
  else if (steps.count == 2 && steps.first->is_of_future() && steps.first[1].size == 1)
    append_future_state(steps.first[1], edge, frame_top);
  else
    append_values(kind, edge, steps, registers, frame_top, frame_top);
}

} // namespace tracer::runtime

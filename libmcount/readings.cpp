#include "libmcount/readings.h"

#include "libmcount/events.h"
#include "libmcount/filter.h"
#include "libmcount/hooks.h"
#include "libmcount/quantities.h"
#include "libmcount/safe_reads.h"
#include "libmcount/session.h"

namespace tracer::runtime {
namespace {

using abi::ReadingKind;

/// Not inlined, here and below, so that a call with nothing to report needs no stack for one.
[[gnu::noinline]] bool append_reading(ReadingKind kind, uint32_t present, const uint64_t* values,
                                      const abi::Label* label, uintptr_t sp) {
  struct {
    abi::ReadingHeader header;
    uint64_t words[abi::max_reading_values + sizeof *label / sizeof(uint64_t) + 1];
  } reading;
  reading.header = {kind, present};
  uint64_t* end = reading.words;
  for (; present; present >>= 1, values++)
    if (present & 1) *end++ = *values;
  const uint32_t label_size = label && label->size <= sizeof label->bytes ? label->size : 0;
  if (label_size) __builtin_memcpy(end, label->bytes, label_size);
  return append(abi::Notice::reading, sp,
                {&reading, static_cast<uint32_t>(address_of(end) - address_of(&reading)) + label_size});
}

bool read_number(uintptr_t address, uint32_t size, uint64_t& number) {
  uint64_t words[2] = {};
  const bool is_whole = read_safely(reinterpret_cast<uint8_t*>(words), address, size, Until::size) == size;
  number = size < sizeof number ? words[0] & ((uint64_t{1} << 8 * size) - 1) : words[0];
  return is_whole;
}

uint32_t quantities_for(uint32_t site_flags) {
  using Actions = abi::SiteActions;
  return session->readings.wanted & ((site_flags & Actions::reads_memory ? abi::memory_quantities : 0) |
                                     (site_flags & Actions::reads_faults ? abi::fault_quantities : 0) |
                                     (site_flags & Actions::reads_counters ? abi::counter_quantities : 0));
}

[[gnu::noinline]] void append_quantities(ReadingKind kind, uint32_t wanted, uintptr_t sp) {
  uint64_t values[abi::quantity_count];
  if (const uint32_t present = read_quantities(wanted, kind == ReadingKind::at_exit, values))
    append_reading(kind, present, values, nullptr, sp);
}

/// Counts from 1. Zero if it isn't known.
uint32_t current_cpu() {
#ifdef __x86_64__
  // As in the vDSO: the kernel keeps the number in this segment's limit.
  constexpr uint32_t segment = 15 * 8 + 3;
  uint32_t limit = 0;
  bool is_valid = false;
  asm volatile("lsl %2, %0" : "+r"(limit), "=@ccz"(is_valid) : "r"(segment));
  if (is_valid && !session->is_emulated) return (limit & 0xfff) + 1;
#endif
  uint32_t cpu = 0;
  return failed(syscall(SYS_getcpu, &cpu)) ? 0 : cpu + 1;
}

struct Variable {
  uintptr_t address; ///< Zero once it is unloaded.
  uint32_t size;
  uint32_t reported_in; ///< The serial of the process that has `value` in its trace. A child has another.
  uint64_t value;
  abi::Label label;
};

Variable variables[abi::max_watched_variables];
uint32_t variable_count;

/// Two threads may both report one change. One that is dropped is reported again.
void report_changes(uintptr_t sp) {
  for (uint32_t i = 0; i < load(variable_count); i++) {
    Variable& variable = variables[i];
    const uintptr_t address = load(variable.address);
    order_accesses();
    uint64_t value = 0;
    if (!address || !read_number(address, variable.size, value)) continue;
    if (value == variable.value && variable.reported_in == tracer_process.serial) continue;
    if (!append_reading(ReadingKind::variable, 1, &value, &variable.label, sp)) continue;
    variable.value = value;
    variable.reported_in = tracer_process.serial;
  }
  if (!session->readings.watches_cpu) return;
  const uint32_t cpu = current_cpu();
  const uint64_t number = cpu - 1;
  if (cpu && cpu != own_readings().cpu && append_reading(ReadingKind::cpu, 1, &number, nullptr, sp))
    own_readings().cpu = cpu;
}

class ProbeRegisters {
public:
  ProbeRegisters(const abi::Probe& probe, const uintptr_t* registers, uintptr_t sp)
      : probe_(probe), registers_(registers), sp_(sp) {}

  bool read(const abi::Operand& operand, uint64_t& value) const {
    const uintptr_t sum = at(operand.base) + (at(operand.index) << operand.shift);
    switch (operand.kind) {
    case abi::Operand::sum: value = sum + operand.offset; return true;
    case abi::Operand::memory: return read_number(sum + operand.offset, operand.size, value);
    case abi::Operand::high_byte: value = sum >> 8; return true;
    case abi::Operand::pair: value = uint64_t{at(operand.index)} << 32 | at(operand.base); return true;
    case abi::Operand::unknown: break;
    }
    return false;
  }

private:
  uintptr_t at(uint8_t number) const {
    if (number == abi::Operand::no_register) return 0;
    if (number == machine::stack_pointer) return sp_;
    const uintptr_t* saved = reinterpret_cast<const uintptr_t*>(sp_) - 2;
    return number == probe_.saved[0] ? saved[0] : number == probe_.saved[1] ? saved[1] : registers_[number];
  }

  const abi::Probe& probe_;
  const uintptr_t* registers_;
  uintptr_t sp_;
};

} // namespace

bool takes_readings;

void start_readings() { takes_readings = session->readings.wanted || session->readings.watches; }

bool needs_readings(const Site& site) {
  return session->readings.watches || site.actions.has(abi::SiteActions::reads);
}

void read_after_entry(const Site* site, uintptr_t sp) {
  if (session->readings.watches) report_changes(sp);
  if (const uint32_t wanted = site ? quantities_for(site->actions.flags) : 0)
    append_quantities(ReadingKind::at_entry, wanted, sp);
}

void read_before_exit(const Site* site, bool is_tail_call, uintptr_t sp) {
  if (is_off()) return;
  if (const uint32_t wanted = quantities_for(is_tail_call ? UINT32_MAX : site ? site->actions.flags : 0))
    append_quantities(ReadingKind::at_exit, wanted, sp);
  if (session->readings.watches) report_changes(sp - 4);
}

void fire_probe(const Site& site, const uintptr_t* registers, uintptr_t sp) {
  const auto& probe = *reinterpret_cast<const abi::Probe*>(site.address - site.program);
  if (probe.is_jump) return report_jump(sp);
  const ProbeRegisters source(probe, registers, sp);
  uint64_t values[abi::max_reading_values];
  uint32_t present = 0;
  for (uint32_t i = 0; i < probe.operand_count; i++)
    present |= uint32_t{source.read(probe.operands[i], values[i])} << i;
  sp -= 4; // A function with no frame still has the sp that it returns with.
  const FilterUpdate filter(sp);
  append_reading(ReadingKind::probe, present, values, &probe.label, sp);
}

void watch_variable(Range variable, const abi::Label& label, const ProcessLock&) {
  uint32_t index = 0;
  while (index < variable_count && variables[index].address) index++;
  if (index == abi::max_watched_variables) return;
  Variable& entry = variables[index];
  entry.size = variable.size();
  entry.reported_in = ~tracer_process.serial;
  entry.label = label;
  publish(entry.address, variable.begin);
  if (index == variable_count) publish(variable_count, index + 1);
}

void forget_variables(Range module, const ProcessLock&) {
  for (uint32_t i = 0; i < variable_count; i++)
    if (module.contains(variables[i].address)) store(variables[i].address, uintptr_t{0});
}

} // namespace tracer::runtime

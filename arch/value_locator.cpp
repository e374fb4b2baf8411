#include "arch/value_locator.h"

#include "arch/common/described_parameters.h"
#include "arch/common/rust_results.h"
#include "arch/x86_64/host/ms_abi.h"

namespace tracer::arch {
namespace {

using values::CallValues;
using values::Signature;

/// With every value unavailable.
CallValues unplaced(const Signature& signature) {
  CallValues call;
  call.is_variadic = signature.is_variadic;
  for (const values::Parameter& parameter : signature.parameters) call.arguments.push_back({parameter.type});
  if (signature.result) call.result = values::Value{signature.result};
  return call;
}

void set_result(CallValues& call, const values::Value& result, uint32_t word_size) {
  call.result = result;
  call.result_address = {};
  if (!result.is_indirect || !result.is_anywhere()) return;
  call.result_address = result;
  call.result->put(0, {Place::result_address, 0}, word_size);
}

/// Whether the two have the same byte in different places.
bool contradict(const values::Value& described, const values::Value& standard) {
  if (described.is_indirect != standard.is_indirect) return described.is_anywhere() && standard.is_anywhere();
  for (size_t i = 0; i < std::min(described.bytes.size(), standard.bytes.size()); i++) {
    const Place place = described.bytes[i];
    if (place.space >= Place::general && standard.bytes[i] && place + 0 != standard.bytes[i]) return true;
  }
  return false;
}

/// Whether some parameter is not where `call` has it.
bool refutes(const DescribedParameters& described, const CallValues& call) {
  return !std::ranges::equal(described.values, call.arguments, std::not_fn(contradict));
}

/// Whether the code reads the address of `result` from a register that `call` has no argument in.
bool reads_spare_address(const values::Value& result, const DescribedParameters& described,
                         const CallValues& call) {
  if (!result.is_indirect || !described.used.contains(result.bytes.front())) return false;
  return std::ranges::none_of(call.arguments, [&](const values::Value& argument) {
    return std::ranges::count(argument.bytes, result.bytes.front()) > 0;
  });
}

/// On AArch64, LLVM may make the address a first parameter like any other, in a function that only it calls.
Place rust_result_address(const values::Value& standard, const DescribedParameters& described,
                          binary::Machine machine) {
  const Place first{Place::general, 0};
  const Place usual = standard.bytes.front();
  if (machine != binary::Machine::aarch64 || described.used.contains(usual)) return usual;
  const bool is_first_free = std::ranges::all_of(described.values, [&](const values::Value& value) {
    return (value.is_anywhere() || value.type->size == 0) && std::ranges::count(value.bytes, first) == 0;
  });
  return is_first_free && described.used.contains(first) ? first : Place();
}

} // namespace

bool can_place(const values::Spec& spec, binary::Machine machine) {
  const bool has_type = binary::describe(machine).has_x87 || spec.type(4).kind != Type::x87_real;
  return has_type &&
         (spec.register_name.empty() || ValueRules::of(machine, false)->register_named(spec.register_name));
}

ValueLocator::ValueLocator(const binary::ElfFile& file)
    : file_(file), isa_(InstructionSet::of(file)),
      rules_(ValueRules::of(file.machine(), file.is_soft_float())) {}

ValueLocator::~ValueLocator() = default;

uint32_t ValueLocator::word_size() const { return isa_->convention().word_size; }

CallValues ValueLocator::place_by_convention(const Signature& signature) const {
  CallValues call = unplaced(signature);
  const auto placer = rules_->start_call(signature.is_variadic);
  if (signature.result) {
    const auto result = placer->result(*signature.result);
    if (!result) return call;
    set_result(call, *result, word_size());
  }
  for (values::Value& argument : call.arguments) {
    const auto placed = placer->argument(*argument.type);
    if (!placed) break;
    argument = *placed;
  }
  return call;
}

DescribedParameters ValueLocator::describe(CodeReader& code, const Signature& signature,
                                           const binary::Function& function, uint64_t hook_site) {
  std::vector<values::Parameter> parameters = signature.parameters;
  if (!signature.is_rust())
    for (values::Parameter& parameter : parameters)
      if (const auto alone = rules_->start_call(false)->argument(*parameter.type))
        parameter.is_never_on_stack |= alone->is_indirect;
  return find_described_parameters(code, *rules_, function, hook_site, parameters);
}

std::optional<values::Value> ValueLocator::rust_result(const Signature& signature,
                                                       const DescribedParameters& described) const {
  auto result = place_rust_result(*signature.result, *rules_, word_size());
  if (!result) return std::nullopt;
  if (result->is_indirect) {
    const auto standard = rules_->start_call(false)->result(values::cxx_string_type(word_size()));
    result->put(0, rust_result_address(*standard, described, file_.machine()), word_size());
  }
  if (signature.convention == Signature::Convention::rust || !signature.result->is_aggregate()) return result;

  const CallValues in_c = place_by_convention(signature);
  const bool is_alike_in_c =
      !contradict(*result, in_c.result->is_indirect ? in_c.result_address : *in_c.result);
  const bool is_not_c = refutes(described, in_c) || reads_spare_address(*result, described, in_c);
  return is_alike_in_c || is_not_c ? result : std::nullopt;
}

CallValues ValueLocator::place(const Signature& signature, const binary::Function& function,
                               uint64_t hook_site) {
  const bool is_doubted = signature.convention == Signature::Convention::probably_standard;
  const bool is_standard = signature.convention == Signature::Convention::standard;
  CallValues call = is_standard || is_doubted ? place_by_convention(signature) : unplaced(signature);
  if (function.size == 0) return call;
  CodeReader code(file_, *isa_);
  if (is_standard && file_.machine() == binary::Machine::x86_64 &&
      x86_64::looks_like_ms_abi(code, function, hook_site, signature, call))
    return unplaced(signature);
  if (is_standard && std::ranges::all_of(call.arguments, &values::Value::is_anywhere)) return call;

  DescribedParameters described = describe(code, signature, function, hook_site);
  const auto is_undescribed = [](const values::Parameter& parameter) { return parameter.locations.empty(); };
  if (is_doubted && hook_site == 0 && std::ranges::any_of(signature.parameters, is_undescribed))
    described.used.merge(loaded_stack_arguments(code, function));
  if (is_doubted && refutes(described, call)) call = unplaced(signature);
  for (size_t i = 0; i < call.arguments.size(); i++) {
    const bool may_be_unused = is_doubted && is_undescribed(signature.parameters[i]) &&
                               std::ranges::none_of(call.arguments[i].bytes, [&](Place byte) {
                                 return described.used.contains(byte);
                               });
    if (may_be_unused || !call.arguments[i].is_anywhere()) call.arguments[i] = described.values[i];
  }
  if (signature.is_rust() && signature.result)
    if (const auto result = rust_result(signature, described)) set_result(call, *result, word_size());
  return call;
}

values::Value ValueLocator::place_argument(const values::Spec& spec) const {
  const Type& type = spec.type(word_size());
  if (spec.stack_word)
    return value_at(type, {Place::frame, static_cast<int32_t>((spec.stack_word - 1) * word_size())},
                    type.size);
  if (!spec.register_name.empty()) {
    const auto span = rules_->register_named(spec.register_name);
    return span ? value_at(type, span->first, std::min(type.size, 8U)) : values::Value{&type};
  }

  // As if all the arguments before it were of its own kind.
  const bool is_real = spec.kind == values::Spec::real_argument;
  const Type& each = is_real ? type : values::scalar_type(Type::pointer, word_size());
  const auto placer = rules_->start_call(false);
  for (uint32_t i = 1; i < spec.number; i++) placer->argument(each);
  values::Value value{&type};
  for (uint32_t offset = 0; offset < type.size; offset += each.size)
    if (const auto part = placer->argument(each)) value.put(offset, part->bytes.front(), each.size);
  return value;
}

void ValueLocator::place(const values::Spec& spec, CallValues& call) const {
  const Type& type = spec.type(word_size());
  if (spec.kind != values::Spec::result) {
    call.arguments.emplace_back(place_argument(spec)).name = spec.value_name();
    return;
  }
  const auto result = rules_->start_call(false)->result(type);
  set_result(call, result.value_or(values::Value{&type}), word_size());
}

void ValueLocator::move_to_hook(CallValues& call, const binary::Function& function, const HookSite& site) {
  if (site.hook == abi::Hook::fentry) return;
  CodeReader code(file_, *isa_);
  ValueTracker tracker(code, *rules_, function, site.address);
  while (tracker.next() && !tracker.is_at_hook()) tracker.step();
  const bool knows_frame = (site.recipe.flags & abi::entry_only) == 0;
  const auto move = [&](values::Value& value) {
    if (value.type->kind == Type::boolean && !value.is_indirect && !value.bytes.empty())
      value.bytes.front().is_lowest_bit = true;
    if (tracker.next()) value.bytes = tracker.find(value.bytes);
    // A prologue that can't be followed still leaves the caller's part of the stack alone.
    for (Place& place : value.bytes)
      if (place.space == Place::frame ? !knows_frame : !tracker.next() && place.space != Place::constant)
        place = {};
  };
  std::ranges::for_each(call.arguments, move);
  move(call.result_address);
  if (call.result && call.result->is_indirect && !call.result_address.is_anywhere())
    call.result->bytes.clear();
}

} // namespace tracer::arch

#include "arch/value_locator.h"

#include "arch/host/described_parameters.h"
#include "arch/host/rust_results.h"

namespace tracer::arch {
namespace {

using values::CallValues;
using values::Signature;

void set_result(CallValues& call, const values::Value& result, uint32_t word_size) {
  call.result = result;
  call.result_address = {};
  if (!result.is_indirect || !result.is_anywhere()) return;
  call.result_address = result;
  call.result->put(0, {Place::result_address, 0}, word_size);
}

bool contradict(const values::Value& described, const values::Value& standard) {
  if (described.is_indirect != standard.is_indirect) return described.is_anywhere() && standard.is_anywhere();
  for (size_t i = 0; i < std::min(described.bytes.size(), standard.bytes.size()); i++) {
    const Place place = described.bytes[i];
    if (place.space >= Place::general && standard.bytes[i] && place + 0 != standard.bytes[i]) return true;
  }
  return false;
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

ValueLocator::ValueLocator(const binary::ElfFile& file)
    : file_(file), isa_(InstructionSet::of(file)),
      rules_(ValueRules::of(file.machine(), file.is_soft_float())) {}

ValueLocator::~ValueLocator() = default;

uint32_t ValueLocator::word_size() const { return isa_->convention().word_size; }

bool can_place(const values::Spec& spec, binary::Machine machine) {
  const bool has_type = machine == binary::Machine::x86_64 || spec.type(4).kind != Type::x87_real;
  return has_type &&
         (spec.register_name.empty() || ValueRules::of(machine, false)->register_named(spec.register_name));
}

CallValues ValueLocator::place_by_convention(const Signature& signature) const {
  CallValues call{.arguments = {}, .is_variadic = signature.is_variadic, .result = {}, .result_address = {}};
  const auto placer = rules_->start_call(signature.is_variadic);
  bool is_certain = signature.convention <= Signature::Convention::probably_standard;
  if (signature.result) {
    const auto result = is_certain ? placer->result(*signature.result) : std::nullopt;
    is_certain = result.has_value();
    set_result(call, result.value_or(values::Value{signature.result}), word_size());
  }
  for (const values::Parameter& parameter : signature.parameters) {
    const auto argument = is_certain ? placer->argument(*parameter.type) : std::nullopt;
    is_certain = argument.has_value();
    call.arguments.push_back(argument.value_or(values::Value{parameter.type}));
  }
  return call;
}

CallValues ValueLocator::place(const Signature& signature, const binary::Function& function,
                               uint64_t hook_site) {
  CallValues call = place_by_convention(signature);
  const bool is_complete = std::ranges::all_of(call.arguments, &values::Value::is_anywhere);
  if (function.size == 0 || (signature.convention == Signature::Convention::standard && is_complete))
    return call;

  std::vector<values::Parameter> parameters = signature.parameters;
  for (values::Parameter& parameter : parameters)
    if (const auto alone = rules_->start_call(false)->argument(*parameter.type))
      parameter.is_never_on_stack |=
          alone->is_indirect && signature.convention != Signature::Convention::rust;
  CodeReader code(file_, *isa_);
  DescribedParameters described = find_described_parameters(code, *rules_, function, hook_site, parameters);
  const bool is_doubted = signature.convention == Signature::Convention::probably_standard;
  const auto is_undescribed = [](const values::Parameter& parameter) { return parameter.locations.empty(); };
  if (is_doubted && hook_site == 0 && std::ranges::any_of(signature.parameters, is_undescribed))
    described.used.merge(loaded_stack_arguments(code, function));
  bool is_refuted = false;
  for (size_t i = 0; i < call.arguments.size(); i++)
    is_refuted |= is_doubted && contradict(described.values[i], call.arguments[i]);
  for (size_t i = 0; i < call.arguments.size(); i++) {
    const bool may_be_unused = is_doubted && is_undescribed(signature.parameters[i]) &&
                               std::ranges::none_of(call.arguments[i].bytes, [&](Place byte) {
                                 return described.used.contains(byte);
                               });
    if (is_refuted || may_be_unused || !call.arguments[i].is_anywhere())
      call.arguments[i] = described.values[i];
  }
  if (is_refuted && signature.result) set_result(call, {signature.result}, word_size());

  if (signature.convention != Signature::Convention::rust || !signature.result) return call;
  auto result = place_rust_result(*signature.result, *rules_, word_size());
  if (result && result->is_indirect) {
    const auto standard = rules_->start_call(false)->result(values::cxx_string_type(word_size()));
    result->put(0, rust_result_address(*standard, described, file_.machine()), word_size());
  }
  if (result) set_result(call, *result, word_size());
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
  if (spec.kind != values::Spec::result) return call.arguments.push_back(place_argument(spec));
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

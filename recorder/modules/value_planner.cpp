#include "recorder/modules/value_planner.h"

#include "binary/demangle.h"
#include "binary/values/library_functions.h"
#include "trace/select/selection.h"
#include "utils/error.h"

namespace tracer::recorder {
namespace {

constexpr const char* omission_kind = "functions' values";

std::string name_of(const Callee& callee) {
  return binary::demangle(callee.function.name, binary::Demangle::simple);
}

bool matches(const select::Pattern& pattern, const Callee& callee, std::string_view name) {
  return pattern.matches(name) || pattern.text() == callee.function.name;
}

bool is_in_module(const Callee& callee, const std::string& module) {
  return select::is_in_module(
      {.name = {},
       .kind = callee.is_library_call ? trace::FunctionKind::library_call : trace::FunctionKind::ordinary,
       .module = callee.module->path(),
       .library = callee.provider ? callee.provider->file_name() : ""},
      module);
}

/// A program's own library may have an `error` or a `send` that takes other arguments than the C library's.
/// Allocators, sanitizers and preloaded wrappers keep to those.
bool may_be_standard_function(const Callee& callee) {
  if (!callee.is_library_call) return false;
  const Module* provider = callee.provider;
  if (!provider || callee.function.name.starts_with('_') || provider->file().exports_symbol("malloc"))
    return true;
  constexpr std::string_view parts_of_c_library[] = {"libm.so", "libdl.so", "libpthread.so", "librt.so"};
  const auto is_provider = [&](std::string_view name) {
    return provider->file().dynamic().soname.starts_with(name);
  };
  return std::ranges::any_of(parts_of_c_library, is_provider) ||
         !(provider->is_program() || provider->is_traced() || callee.module->is_linked_with(*provider));
}

std::optional<trace::LeftOut> fault_of(const std::optional<values::Signature>& signature,
                                       const std::string& name) {
  if (!signature)
    return {{omission_kind, 1, name, "no debug information gives their types",
             "build with -g, or describe them as in -A NAME@arg1/s"}};
  if (!signature->is_in_other_language) return std::nullopt;
  return {{omission_kind, 1, name, "only the conventions of C, C++ and Rust are known",
           "describe them as in -A NAME@arg1/x"}};
}

void add_missing(std::vector<values::Spec>& specs, const std::vector<values::Spec>& more) {
  for (const values::Spec& spec : more)
    if (std::ranges::none_of(specs, [&](const values::Spec& each) { return each.is_same_value(spec); }))
      specs.push_back(spec);
}

void leave_pointee_out(values::Value& value) {
  if (value.type->kind == values::Type::pointer)
    value.type = &scalar_type(values::Type::pointer, value.type->size);
}

} // namespace

ValuePlanner::ValuePlanner(const ValueOptions& options, select::Syntax syntax, binary::SymbolSearch search,
                           trace::Omissions& omissions)
    : all_(options.all), follows_pointers_(options.follows_pointers), search_(std::move(search)),
      omissions_(omissions) {
  for (const ValueRule& rule : options.rules)
    rules_.push_back({rule, select::compile(rule.functions, syntax)});
}

bool ValuePlanner::may_want(const Callee& callee) {
  if (!all_) {
    const std::string& name = *names_.insert(name_of(callee)).first;
    if (std::ranges::none_of(rules_, [&](const Rule& rule) { return matches(rule.pattern, callee, name); }))
      return false;
  }
  if (!callee.hook || callee.hook->hook != abi::Hook::cyg_profile) return true;
  for (const auto part : {ValueRule::Part::arguments, ValueRule::Part::result})
    if (choice_for(part, callee, name_of(callee)).is_wanted &&
        without_registers_.insert(callee.module).second)
      omissions_.add({"modules' values", 1, std::string(callee.module->file_name()),
                      "the hooks of -finstrument-functions don't get them", "build with -pg, or use -P"});
  return false;
}

ValuePlanner::Choice ValuePlanner::choice_for(ValueRule::Part part, const Callee& callee,
                                              const std::string& name) {
  Choice choice{all_, {}, {}};
  std::vector<values::Spec> given_by_name; // No pattern overrides these.
  for (Rule& rule : rules_) {
    if (rule.part != part || !matches(rule.pattern, callee, name) ||
        !is_in_module(callee, rule.functions.module))
      continue;
    choice.is_wanted = rule.has_matched = true;
    if (rule.is_for_condition) {
      choice.for_conditions.insert(choice.for_conditions.end(), rule.specs.begin(), rule.specs.end());
      continue;
    }
    const bool is_exact = rule.pattern.text() == name || rule.pattern.text() == callee.function.name;
    for (const values::Spec& spec : rule.specs) {
      const auto is_same = [&](const values::Spec& each) { return each.is_same_value(spec); };
      if (!is_exact && std::ranges::any_of(given_by_name, is_same)) continue;
      if (is_exact) given_by_name.push_back(spec);
      const auto earlier = std::ranges::find_if(choice.specs, is_same);
      (earlier == choice.specs.end() ? choice.specs.emplace_back() : *earlier) = spec;
    }
  }
  return choice;
}

arch::ValueLocator& ValuePlanner::locator_for(const Module& module) {
  auto& locator = readers_[&module].locator;
  return locator ? *locator : locator.emplace(module.file());
}

values::DebugInfo* ValuePlanner::debug_info_of(const Module& module) {
  auto& debug_info = readers_[&module].debug_info;
  if (debug_info) return debug_info->get();
  const binary::ElfFile& file = module.file();
  const binary::Section* own = file.section(".debug_info");
  debug_info.emplace();
  try {
    if (own && !own->bytes.empty())
      debug_info = std::make_unique<values::DebugInfo>(file.path(), file.machine());
    else if (const auto found =
                 binary::find_debug_file(binary::identify_module(file, module.path()), search_).file)
      debug_info = std::make_unique<values::DebugInfo>(found->path(), file.machine());
  } catch (const Error&) { // It has been deleted since it was loaded.
  }
  return debug_info->get();
}

std::optional<values::Signature> ValuePlanner::signature_of(const Callee& callee) {
  const auto described = [&](const Module* module, std::optional<binary::Function> function) {
    values::DebugInfo* debug_info = function ? debug_info_of(*module) : nullptr;
    return debug_info ? debug_info->signature_of(*function) : std::nullopt;
  };
  const std::string_view symbol = callee.function.name;
  if (!callee.is_library_call) return described(callee.module, callee.function);
  if (may_be_standard_function(callee))
    if (auto known = values::library_signature(symbol, callee.module->file().machine())) return known;
  return callee.provider ? described(callee.provider, callee.provider->file().exported_function(symbol))
                         : std::nullopt;
}

values::CallValues ValuePlanner::place(const values::Signature& signature, const Callee& callee) {
  const auto provided =
      callee.provider ? callee.provider->file().exported_function(callee.function.name) : std::nullopt;
  const uint64_t hook_site = callee.hook ? callee.hook->address : 0;
  values::CallValues call = provided
                                ? locator_for(*callee.provider).place(signature, *provided, 0)
                                : locator_for(*callee.module).place(signature, callee.function, hook_site);
  for (size_t i = 0; i < call.arguments.size(); i++) call.arguments[i].name = signature.parameters[i].name;
  if (may_be_standard_function(callee)) relate_library_values(callee.function.name, callee.has_errno, call);
  if (follows_pointers_) return call;
  std::ranges::for_each(call.arguments, leave_pointee_out);
  if (call.result) leave_pointee_out(*call.result);
  return call;
}

ValuePlanner::Plan ValuePlanner::plan(const Callee& callee) {
  const std::string name = name_of(callee);
  Choice arguments = choice_for(ValueRule::Part::arguments, callee, name);
  Choice result = choice_for(ValueRule::Part::result, callee, name);
  arch::ValueLocator& locator = locator_for(*callee.module);

  values::CallValues call;
  std::optional<trace::LeftOut> left_out;
  bool has_types = false;
  if (arguments.needs_signature() || result.needs_signature()) {
    const auto signature = signature_of(callee);
    has_types = signature && !signature->is_in_other_language;
    if (!callee.is_library_call && arguments.for_conditions.empty() && result.for_conditions.empty())
      left_out = fault_of(signature, name);
    if (signature) call = place(*signature, callee);
  }
  if (!arguments.needs_signature()) call = {{}, false, call.result, call.result_address};
  if (!result.needs_signature()) {
    call.result.reset();
    call.result_address = {};
  }
  for (Choice* choice : {&arguments, &result}) {
    if (!has_types || !choice->specs.empty()) add_missing(choice->specs, choice->for_conditions);
    for (const values::Spec& spec : choice->specs) locator.place(spec, call);
  }

  if (call.arguments.empty() && !call.is_variadic && !call.result) return {.left_out = left_out};
  if (callee.hook) locator.move_to_hook(call, callee.function, *callee.hook);
  return {std::move(call), left_out};
}

std::vector<std::string> ValuePlanner::warnings() const {
  std::vector<std::string> sentences;
  for (const Rule& rule : rules_)
    if (!rule.has_matched && !rule.is_for_condition)
      sentences.push_back(select::no_match(rule.functions, {names_.begin(), names_.end()}));
  return sentences;
}

} // namespace tracer::recorder

#include "cmds/shared/record_rules.h"

#include "binary/debuginfod.h"
#include "binary/libraries.h"
#include "trace/select/condition.h"
#include "utils/text.h"

#include <algorithm>
#include <filesystem>

namespace tracer::cmds {

using recorder::ValueRule;

namespace {

/// A value whose format or place is written out, as in `arg1/s`, is recorded as -A would.
void add_rules_for_condition(recorder::ValueOptions& values, const select::Rule& functions,
                             const std::string& condition) {
  using enum ValueRule::Part;
  ValueRule for_arguments{arguments, functions, {}, true};
  ValueRule for_result{result, functions, {}, true};
  for (const values::Spec& spec : select::Condition(condition).specs()) {
    ValueRule& rule = spec.kind == values::Spec::result ? for_result : for_arguments;
    if (spec.text.find_first_of("/%") == std::string::npos)
      rule.specs.push_back(spec);
    else
      values.rules.push_back({rule.part, functions, {spec}});
  }
  values.rules.insert(values.rules.end(), {for_arguments, for_result});
}

} // namespace

void take_values_from_triggers(recorder::RecordOptions& record) {
  using enum ValueRule::Part;
  for (const select::Rule& rule : record.filters.functions) {
    const select::Rule functions{rule.option, rule.pattern, rule.module, {}};
    if (!rule.condition.empty()) add_rules_for_condition(record.values, functions, rule.condition);
    for (const std::string& item : rule.values) {
      if (const auto spec = values::parse_spec(item))
        record.values.rules.push_back(
            {spec->kind == values::Spec::result ? result : arguments, functions, {*spec}});
      else
        record.values.rules.insert(record.values.rules.end(),
                                   {{arguments, functions, {}}, {result, functions, {}}});
    }
  }
  std::erase_if(record.filters.functions, [](const select::Rule& rule) {
    return rule.actions.flags == 0 && rule.actions.color.empty() && !rule.late;
  });
}

void hide_unpatched(recorder::RecordOptions& record) {
  auto& rules = record.patches.rules;
  if (std::ranges::any_of(rules, &recorder::FunctionPatchOptions::Rule::patches)) return;
  for (const auto& rule : std::exchange(rules, {}))
    std::ranges::move(select::parse_rules("-U", rule.text, select::Actions::hide),
                      std::back_inserter(record.filters.functions));
}

void follow_link_to_program(recorder::RecordOptions& record, const std::string& path) {
  std::error_code error;
  if (!record.program.remote.host.empty() || !std::filesystem::is_symlink(path, error)) return;
  const std::string real = std::filesystem::canonical(path, error);
  const auto resolved = [&](const std::string& module) {
    return !error && (module == path || module == file_name(path)) ? real : module;
  };
  for (select::Rule& rule : record.filters.functions) rule.module = resolved(rule.module);
  for (ValueRule& rule : record.values.rules) rule.functions.module = resolved(rule.functions.module);
  for (auto& [patches, text] : record.patches.rules)
    if (const size_t at = text.rfind('@'); at != std::string::npos)
      text = text.substr(0, at + 1) + resolved(text.substr(at + 1));
}

void download_debug_files(recorder::RecordOptions& record, const recorder::Program& program) {
  const bool needs_dwarf =
      record.values.all || !record.values.rules.empty() || !record.filters.locations.empty();
  const auto provide_for = [&](const binary::ElfFile& file, bool is_program) {
    const auto is_patched_by = [&](const recorder::FunctionPatchOptions::Rule& rule) {
      const size_t at = rule.text.rfind('@');
      return is_program ||
             (at != std::string::npos && select::names_module(rule.text.substr(at + 1), file.path()));
    };
    if (!file.is_instrumented() && std::ranges::none_of(record.patches.rules, is_patched_by)) return;
    const auto find = needs_dwarf ? binary::find_debug_file : binary::find_symbol_file;
    if (find({file.path(), file.build_id()}, record.symbol_search()).file) return;
    if (const auto path = binary::download_debug_file(file.build_id(), file.path()))
      record.downloads.push_back(*path);
  };
  const binary::ElfFile file(program.desk_path);
  provide_for(file, true);
  const char* library_path = getenv("LD_LIBRARY_PATH");
  for (const auto& library :
       find_needed_libraries(file, {program.sysroot, library_path ? library_path : ""}).found)
    provide_for(library, false);
}

} // namespace tracer::cmds

#include "cmds/shared/value_options.h"

#include "arch/value_locator.h"
#include "cmds/cli/command.h"
#include "trace/select/selection.h"

namespace tracer::cmds {

using recorder::ValueRule;

void declare_value_options(cli::Options& options, recorder::ValueOptions& values) {
  const auto rules_for = [&values](ValueRule::Part part) {
    return [&values, part](const std::string& text) {
      for (ValueRule& rule : recorder::parse_value_rules(part, text)) values.rules.push_back(std::move(rule));
    };
  };
  options.section("Arguments and results");
  options.flag("-a,--auto-args", values.all, "Record the arguments and results of all functions");
  options.value("-A,--argument", "FUNC[@SPECS]", rules_for(ValueRule::Part::arguments),
                "Record these functions' arguments, as in puts@arg1/s");
  options.value("-R,--retval", "FUNC[@SPEC]", rules_for(ValueRule::Part::result),
                "Record these functions' results, as in open@retval/i32");
}

void check_value_options(const recorder::ValueOptions& values, select::Syntax syntax,
                         binary::Machine machine) {
  cli::check_usage([&] {
    for (const ValueRule& rule : values.rules) {
      select::compile(rule.functions, syntax);
      for (const values::Spec& spec : rule.specs)
        if (!arch::can_place(spec, machine))
          fail("{}: '{}' names a register or a size that {} doesn't have for values", rule.functions.option,
               spec.text, machine_name(machine));
    }
  });
}

} // namespace tracer::cmds

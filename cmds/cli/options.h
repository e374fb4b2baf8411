// How a command declares its options. Parsing, `--help` and completions all work from these declarations.
#pragma once

#include "utils/error.h"
#include "utils/units.h"

#include <concepts>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tracer::cli {

/// Takes an option's value. An `Error` from it is reported as wrong usage, after the option's name.
using Parser = std::function<void(const std::string&)>;

struct Option {
  enum class Kind : uint8_t { flag, value, positional };

  Kind kind = Kind::flag;
  std::vector<std::string> names; ///< With their dashes. A positional has none.
  std::string value_name;         ///< Such as `PATH`.
  std::string help;
  std::string section;
  std::vector<std::string> choices; ///< Every value that is offered, if there is such a list.
  bool required = false;            ///< For positionals.
  Parser parse;

  bool is_hidden() const { return section.empty(); }
};

/// `names` is a list such as "-D,--depth". Options take effect in the order typed, and any can be repeated:
/// the last value wins, unless the target is a vector or a `Parser` collects them.
/// The targets must outlive this object.
class Options {
public:
  /// The heading in `--help` for the options that follow.
  void section(std::string title) { section_ = std::move(title); }
  /// The options that follow are not in `--help`, completions or suggestions.
  void hidden_section() { section_.clear(); }

  void flag(std::string_view names, std::function<void()> action, std::string_view help);
  /// Sets `target` to true.
  void flag(std::string_view names, bool& target, std::string_view help);
  /// Sets `target` to false, for names like `--no-libcall`.
  void off_flag(std::string_view names, bool& target, std::string_view help);

  void value(std::string_view names, std::string_view value_name, Parser parse, std::string_view help);
  void value(std::string_view names, std::string_view value_name, std::string& target, std::string_view help);
  void value(std::string_view names, std::string_view value_name, std::optional<std::string>& target,
             std::string_view help);
  void value(std::string_view names, std::string_view value_name, std::vector<std::string>& target,
             std::string_view help);

  template <std::integral Number>
  void number(std::string_view names, std::string_view value_name, Number& target, std::string_view help) {
    const auto parse = [&target](const std::string& text) {
      const uint64_t count = parse_count(text);
      if (!std::in_range<Number>(count))
        fail("{} is over the limit of {}", text, std::numeric_limits<Number>::max());
      target = static_cast<Number>(count);
    };
    value(names, value_name, parse, help);
  }
  void duration(std::string_view names, uint64_t& nanoseconds, std::string_view help);

  /// One of a list of words, which `--help` shows. A word can have hidden synonyms: "yes|on|always".
  template <typename Value>
  void choice(std::string_view names, std::string_view value_name, Value& target,
              std::vector<std::pair<std::string_view, std::type_identity_t<Value>>> choices,
              std::string_view help) {
    choice_for<Value>(
        names, value_name, [&target](const Value& value) { target = value; }, std::move(choices), help);
  }
  template <typename Value>
  void choice_for(std::string_view names, std::string_view value_name, std::function<void(const Value&)> take,
                  std::vector<std::pair<std::string_view, Value>> choices, std::string_view help) {
    std::vector<std::string> words;
    words.reserve(choices.size());
    for (const auto& entry : choices) words.emplace_back(entry.first);
    add_choice(
        names, value_name, words, [take, choices](size_t i) { take(choices[i].second); }, help);
  }

  /// An argument without a name. Optional ones come last.
  void positional(std::string_view value_name, Parser parse, bool required, std::string_view help);
  void positional(std::string_view value_name, std::string& target, bool required, std::string_view help);

  /// The first word that is no option, and all after it exactly as typed. It is never left empty.
  void program(std::vector<std::string>& words, std::string_view value_name = "PROGRAM") {
    program_ = &words;
    program_name_ = value_name;
  }

  /// With this option, which is declared too, no program need follow.
  void program_unless(std::string_view option) { instead_of_program_ = option; }
  const Option* instead_of_program() const {
    return instead_of_program_.empty() ? nullptr : find(instead_of_program_);
  }

  /// Takes the words beyond the positionals, which are otherwise wrong usage. None may look like an option.
  void extra_words(std::vector<std::string>& words) { extra_words_ = &words; }
  std::vector<std::string>* extra_words() const { return extra_words_; }

  /// For a command that runs another: takes all of its options, and collects those given as `words` for it.
  void pass_on(const Options& other, std::vector<std::string>& words);

  const std::vector<Option>& all() const { return options_; }
  const Option* find(std::string_view name) const;
  std::vector<std::string>* program() const { return program_; }
  const std::string& program_name() const { return program_name_; }

private:
  Option& add(Option::Kind kind, std::string_view names, std::string_view value_name, Parser parse,
              std::string_view help);
  void add_choice(std::string_view names, std::string_view value_name, const std::vector<std::string>& words,
                  std::function<void(size_t)> choose, std::string_view help);

  std::vector<Option> options_;
  std::vector<std::string>* program_ = nullptr;
  std::vector<std::string>* extra_words_ = nullptr;
  std::string program_name_;
  std::string instead_of_program_;
  std::string section_ = "Options";
};

} // namespace tracer::cli

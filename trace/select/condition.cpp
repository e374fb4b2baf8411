#include "trace/select/condition.h"

#include "trace/select/constants.h"
#include "trace/select/regex.h"
#include "utils/error.h"
#include "utils/text.h"

namespace tracer::select {
namespace {

using values::Found;
using values::Operand;
using values::Spec;

enum class Operator : uint8_t {
  both,
  either,
  equal,
  unequal,
  less,
  at_most,
  greater,
  at_least,
  has_bits,
  matches,
  differs, ///< Doesn't match.
};

/// Longer ones come before those that they start with.
constexpr std::pair<std::string_view, Operator> comparisons[] = {
    {"==", Operator::equal},    {"!=", Operator::unequal}, {"<=", Operator::at_most},
    {">=", Operator::at_least}, {"!~", Operator::differs}, {"<", Operator::less},
    {">", Operator::greater},   {"~", Operator::matches},  {"&", Operator::has_bits}};

bool is_negative(const Found& number) { return number.is_signed && *number.integer >> 63; }

double as_real(const Found& number) {
  if (number.real) return *number.real;
  return is_negative(number) ? -static_cast<double>(-*number.integer) : static_cast<double>(*number.integer);
}

/// As in C, an unsigned value with all its bits set equals -1.
bool has_same_bits(const Found& value, const Found& literal) {
  const uint32_t bits = 8 * value.size;
  const uint64_t rest = is_negative(literal) ? ~*literal.integer << 1 : *literal.integer;
  return values::low_bits(rest, bits) == rest &&
         values::low_bits(*value.integer ^ *literal.integer, bits) == 0;
}

std::optional<bool> compare_numbers(const Found& value, Operator how, const Found& literal) {
  if (!value.integer && !value.real) return std::nullopt;
  const bool are_integers = value.integer && literal.integer;
  if (how == Operator::has_bits)
    return are_integers ? std::optional((*value.integer & *literal.integer) != 0) : std::nullopt;
  std::partial_ordering order = std::partial_ordering::unordered;
  if (are_integers)
    order =
        std::pair(!is_negative(value), *value.integer) <=> std::pair(!is_negative(literal), *literal.integer);
  else if (value.real && value.size == sizeof(float))
    order = *value.real <=> static_cast<double>(static_cast<float>(as_real(literal)));
  else
    order = as_real(value) <=> as_real(literal);
  const bool is_equal = std::is_eq(order) || (are_integers && has_same_bits(value, literal));
  switch (how) {
  case Operator::less: return std::is_lt(order);
  case Operator::at_most: return std::is_lteq(order);
  case Operator::greater: return std::is_gt(order);
  case Operator::at_least: return std::is_gteq(order);
  default: return is_equal == (how == Operator::equal);
  }
}

/// Nothing unless the value's type has them all.
std::optional<Found> constant_named(const std::vector<std::string>& names, const Found& value) {
  uint64_t bits = 0;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(value.type->enumerators, name, &values::Enumerator::name);
    if (found == value.type->enumerators.end()) return std::nullopt;
    bits |= found->value;
  }
  return Found{.integer = bits, .is_signed = value.is_signed};
}

} // namespace

struct Condition::Node {
  Operator how;
  size_t left = 0; ///< Of `both` and `either`. The right one is the node before this.
  Operand operand = {};
  // A comparison has one of these three.
  Found literal = {};
  std::vector<std::string> names = {}; ///< Of constants, as in `O_WRONLY|O_CREAT`.
  std::shared_ptr<const Regex> regex = {};

  std::optional<bool> compare(const Found& value) const {
    const auto is_wanted = [this](std::optional<bool> is_alike) {
      return is_alike ? std::optional(*is_alike == (how == Operator::equal || how == Operator::matches))
                      : is_alike;
    };
    if (regex || literal.text) return is_wanted(is_text_alike(value));
    if (names.empty()) return compare_numbers(value, how, literal);
    if (const auto constant = constant_named(names, value)) return compare_numbers(value, how, *constant);
    const auto& variants = value.type->members;
    const bool is_variant =
        !value.variant.empty() && names.size() == 1 &&
        (variants.empty() || std::ranges::count(variants, names[0], &values::Member::name) > 0);
    const bool asks_if_equal = how == Operator::equal || how == Operator::unequal;
    return is_variant && asks_if_equal ? is_wanted(value.variant == names[0]) : std::nullopt;
  }

  std::optional<bool> is_text_alike(const Found& value) const {
    if (!value.text)
      return value.integer == 0 && value.type->kind == values::Type::c_string ? std::optional(false)
                                                                              : std::nullopt;
    if (regex && !value.is_cut) return regex->is_found_in(*value.text);
    // A byte that is no UTF-8 stands for the rest, so that `$` can't match at the cut.
    if (regex) return regex->is_found_in(*value.text + '\xff') ? std::optional(true) : std::nullopt;
    if (!value.is_cut) return value.text == literal.text;
    const bool may_be_equal =
        literal.text->size() > value.text->size() && literal.text->starts_with(*value.text);
    return may_be_equal ? std::nullopt : std::optional(false);
  }
};

class Condition::Parser {
public:
  Parser(std::string_view text, std::vector<Node>& nodes) : text_(text), rest_(text), nodes_(nodes) {}

  void read_all() {
    constexpr size_t longest = 1024;
    if (text_.size() > longest) fail("a condition can have at most {} characters", longest);
    read_chain(Operator::either);
    if (!trim(rest_).empty()) refuse("&& or ||");
  }

private:
  [[noreturn]] void refuse(std::string_view expected) const {
    fail("the condition '{}' needs {} {}. Write as in retval<0 or arg1~\"GET\", and quote it for the shell",
         text_, expected, trim(rest_).empty() ? "at its end" : fmt::format("at '{}'", trim(rest_)));
  }

  bool take(std::string_view start) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(start)) return false;
    rest_.remove_prefix(start.size());
    return true;
  }

  std::string_view take_first(size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view take_word(std::string_view also = "") {
    rest_ = trim(rest_);
    return take_first(rest_.find_first_not_of(std::string(word_letters).append(also)));
  }

  void read_chain(Operator how) {
    const auto read_link = [&] { how == Operator::either ? read_chain(Operator::both) : read_term(); };
    for (read_link(); take(how == Operator::either ? "||" : "&&");) {
      const size_t left = nodes_.size() - 1;
      read_link();
      nodes_.push_back({how, left});
    }
  }

  void read_term() {
    if (take("(")) {
      read_chain(Operator::either);
      if (!take(")")) refuse("a closing parenthesis");
      return;
    }
    Operand operand = read_operand();
    const auto* comparison = std::ranges::find_if(
        comparisons, [this](const auto& each) { return !trim(rest_).starts_with("&&") && take(each.first); });
    if (comparison == std::end(comparisons)) refuse("one of == != < <= > >= & ~ !~");
    read_wanted(nodes_.emplace_back(Node{.how = comparison->second, .operand = std::move(operand)}));
  }

  Operand read_operand() {
    Operand operand{.is_dereferenced = take("*")};
    const std::string_view word = take_word("/%+");
    const std::string_view name = word.substr(0, word.find_first_of("/%+"));
    const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
    if (name == "retval" || (stem != name && (stem == "arg" || stem == "fparg"))) {
      operand.spec = values::parse_spec(word);
    } else if (name != word || name.empty() || isdigit(name.front())) {
      rest_ = text_.substr(static_cast<size_t>(word.data() - text_.data()));
      refuse("argN, retval, errno or a parameter's name");
    }
    operand.name = name;
    operand.is_errno = name == "errno";
    while (take(".") || take("->"))
      if (operand.fields.emplace_back(take_word()).empty()) refuse("the name of a field");
    return operand;
  }

  void read_wanted(Node& node) {
    const bool is_match = node.how == Operator::matches || node.how == Operator::differs;
    rest_ = trim(rest_);
    const size_t size = quoted_size(rest_);
    const bool is_string = size > 0 && rest_.front() == '"';
    if (is_match && !is_string) refuse("a regular expression in double quotes");
    if (is_string && !is_match && node.how != Operator::equal && node.how != Operator::unequal)
      refuse("a number");
    if (is_match) {
      const std::string pattern(take_first(size).substr(1, size - 2));
      node.regex = std::make_shared<Regex>(pattern);
      if (const std::string cause = node.regex->error(); !cause.empty())
        fail("'{}' is not a regular expression: {}", pattern, cause);
      return;
    }
    const std::string_view before = rest_;
    const std::string_view word = size ? take_first(size) : take_word(".+-");
    node.literal = read_literal(word);
    if (node.literal.integer || node.literal.real || node.literal.text) return;
    if (word.empty() || isdigit(word.front()) ||
        word.find_first_not_of(word_letters) != std::string_view::npos) {
      rest_ = before;
      refuse("a number, a constant's name or a string in double quotes");
    }
    for (node.names.emplace_back(word); !trim(rest_).starts_with("||") && take("|");)
      if (node.names.emplace_back(take_word()).empty()) refuse("a constant's name");
  }

  std::string_view text_;
  std::string_view rest_;
  std::vector<Node>& nodes_;
};

Condition::Condition(std::string_view text) { Parser(text, nodes_).read_all(); }

Condition::~Condition() = default;

std::optional<bool> Condition::test(const Finder& find) const { return test(nodes_.size() - 1, find); }

std::optional<bool> Condition::test(size_t index, const Finder& find) const {
  const Node& node = nodes_[index];
  if (node.how > Operator::either) return node.compare(find(node.operand));
  const bool decisive = node.how == Operator::either;
  const std::optional<bool> left = test(node.left, find);
  if (left == decisive) return left;
  const std::optional<bool> right = test(index - 1, find);
  return right == decisive || left.has_value() ? right : std::nullopt;
}

bool Condition::needs_result() const {
  return std::ranges::any_of(nodes_, [](const Node& node) { return node.operand.is_of_result(); });
}

std::vector<Spec> Condition::specs() const {
  std::vector<Spec> all;
  for (const Node& node : nodes_) {
    const Operand& operand = node.operand;
    if (!operand.spec || operand.is_dereferenced || !operand.fields.empty() || !node.names.empty()) continue;
    Spec& spec = all.emplace_back(*operand.spec);
    if (spec.format != 'd' || spec.bits != 0) continue;
    if (node.regex || node.literal.text) spec.format = 's';
    if (node.literal.real && spec.kind == Spec::result) spec.format = 'f';
  }
  return all;
}

std::string ConditionalRule::warning() const {
  const std::string start = fmt::format("{} '{}@if:{}'", rule.option, rule.pattern, rule.condition);
  if (has_waited_too_long)
    return start + ": too much ran beneath a call to wait for its result, so that call was kept untested";
  if (has_lacked_value && !has_been_decided)
    return start + ": no call had the values to test. They must have been recorded, as with -a, and be of "
                   "that kind. Names need -g";
  return "";
}

} // namespace tracer::select

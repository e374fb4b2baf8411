#include "cmds/cargo/cargo_line.h"

#include "cmds/cli/command.h"
#include "cmds/cli/parse.h"
#include "utils/process.h"
#include "utils/text.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace tracer::cmds {
namespace {

using Words = std::vector<std::string>;

bool contains(const Words& words, std::string_view word) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

void append(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

} // namespace

CargoLine::CargoLine(const Words& words, const cli::Options& ours) {
  auto word = words.begin();
  if (word->starts_with('+')) cargo_.push_back(*word++);
  if (word != words.end()) action_ = *word++;
  const Words actions = {"run", "test", "bench", "build"};
  if (!contains(actions, action_))
    throw cli::UsageError("say what cargo is to do: " + list_alternatives(actions));

  const auto end = std::find(word, words.end(), "--");
  arguments_.assign(end, words.end());
  Words our_words;
  for (; word != end; ++word) {
    const std::string name = word->substr(0, word->find('='));
    const cli::Option* option = name.starts_with("--") ? ours.find(name) : nullptr;
    if (option) {
      our_words.push_back(*word);
      if (option->kind == cli::Option::Kind::value && name == *word && word + 1 != end)
        our_words.push_back(*++word);
    } else {
      options_.push_back(*word);
    }
  }
  cli::apply(ours, cli::parse(ours, our_words));
  if (contains(options_, "--doc"))
    throw cli::UsageError("--doc: rustdoc builds those tests by itself, so they can't be traced");
}

Words CargoLine::values(std::string_view name) const {
  Words found;
  for (size_t i = 0; i < options_.size(); i++) {
    if (options_[i] == name && i + 1 < options_.size()) found.push_back(options_[i + 1]);
    if (options_[i].starts_with(std::string(name) + '='))
      found.push_back(options_[i].substr(name.size() + 1));
  }
  return found;
}

std::string CargoLine::target_folder() const {
  if (const Words given = values("--target-dir"); !given.empty()) return given.back();
  Words query = cargo_;
  append(query, {"metadata", "--no-deps", "--format-version", "1"});
  for (const char* name : {"--manifest-path", "--config"})
    for (const auto& value : values(name)) append(query, {name, value});
  const auto metadata = nlohmann::json::parse(output_of(query).value_or(""), nullptr, false);
  if (!metadata.contains("target_directory"))
    fail("'cargo metadata' failed. Run this in a cargo project, or name one with --manifest-path");
  return metadata["target_directory"];
}

bool CargoLine::chooses_targets() const {
  return std::any_of(options_.begin(), options_.end(), [](const std::string& word) {
    return contains({"--lib", "--bin", "--bins", "--test", "--tests", "--bench", "--benches", "--example",
                     "--examples", "--all-targets"},
                    word.substr(0, word.find('=')));
  });
}

Words CargoLine::command(const std::string& target_folder) const {
  Words words = cargo_;
  append(words, {action_, "--target-dir", target_folder});
  if (action_ == "test" && !chooses_targets()) words.emplace_back("--tests"); // All but the doctests.
  for (size_t i = 0; i < options_.size(); i++) {
    if (options_[i] == "--target-dir") {
      i++;
    } else if (!options_[i].starts_with("--target-dir=")) {
      words.push_back(options_[i]);
    }
  }
  append(words, arguments_);
  return words;
}

} // namespace tracer::cmds

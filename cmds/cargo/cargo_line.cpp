#include "cmds/cargo/cargo_line.h"

#include "cmds/cli/command.h"
#include "cmds/cli/parse.h"
#include "utils/file.h"
#include "utils/process.h"
#include "utils/text.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <filesystem>

namespace tracer::cmds {
namespace {

using Words = std::vector<std::string>;

const std::initializer_list<std::string_view> cargos_short_options = {"-F", "-Z", "-h", "-j", "-m",
                                                                      "-p", "-q", "-r", "-v"};
const std::initializer_list<std::string_view> cargos_options_with_values = {"-F",
                                                                            "-Z",
                                                                            "-j",
                                                                            "-m",
                                                                            "-p",
                                                                            "--bin",
                                                                            "--color",
                                                                            "--config",
                                                                            "--example",
                                                                            "--features",
                                                                            "--jobs",
                                                                            "--manifest-path",
                                                                            "--message-format",
                                                                            "--package",
                                                                            "--profile",
                                                                            "--target",
                                                                            "--target-dir"};

template <typename List = Words>
bool contains(const List& words, std::string_view word) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

/// Without cargo's complaint if it fails.
std::string quiet_output_of(Words command) {
  command.insert(command.begin(), {"sh", "-c", R"(RUSTC_BOOTSTRAP=1 exec "$@" 2>/dev/null)", "sh"});
  const std::string output = output_of(command).value_or("");
  return output.substr(0, output.find('\n'));
}

bool is_feature(const nlohmann::json& metadata, const std::string& name) {
  const nlohmann::json packages = metadata.value("packages", nlohmann::json::array());
  return std::any_of(packages.begin(), packages.end(), [&](const nlohmann::json& package) {
    return package.contains("features") && package["features"].contains(name);
  });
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
  bool has_operand = false;
  for (; word != end; ++word) {
    const bool is_long = word->starts_with("--");
    const std::string name = is_long ? word->substr(0, word->find('=')) : word->substr(0, 2);
    // `cargo run` passes all from its first operand on to the program.
    const bool may_be_ours =
        is_long || (!contains(cargos_short_options, name) && !(has_operand && action_ == "run"));
    const cli::Option* option = may_be_ours ? ours.find(name) : nullptr;
    if (option) {
      our_words.push_back(*word);
      if (option->kind == cli::Option::Kind::value && name == *word && word + 1 != end)
        our_words.push_back(*++word);
    } else {
      options_.push_back(*word);
      has_operand |= !word->starts_with('-');
      if (contains(cargos_options_with_values, *word) && word + 1 != end) options_.push_back(*++word);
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

CargoLine::Folders CargoLine::own_folders() const {
  Words query = cargo_;
  append(query, {"metadata", "--no-deps", "--format-version", "1"});
  for (const char* name : {"--manifest-path", "--config"})
    for (const auto& value : values(name)) append(query, {name, value});
  const auto metadata = nlohmann::json::parse(output_of(query).value_or(""), nullptr, false);
  if (!metadata.contains("target_directory"))
    fail("'cargo metadata' failed. Run this in a cargo project, or name one with --manifest-path");
  for (const std::string& name : values("-F"))
    if (!name.empty() && name.find_first_of("/, ") == std::string::npos && !is_feature(metadata, name))
      throw cli::UsageError(
          fmt::format("-F {0}: after '{1}' that is cargo's option, and there is no such feature. "
                      "For tracer's, write --filter {0}",
                      name, action_));

  const std::string usual = metadata["target_directory"];
  const Words given = values("--target-dir");
  const std::string target = std::filesystem::absolute(given.empty() ? usual : given.back()) / "tracer";
  const std::string build = metadata.value("build_directory", "");
  return {target, build.empty() ? "" : build == usual ? target : build + "/tracer"};
}

std::string CargoLine::configured_wrapper() const {
  const auto ask = [&](const char* format) {
    Words query = cargo_;
    for (const auto& value : values("--config")) append(query, {"--config", value});
    append(query, {"-Zunstable-options", "config", "get", format, "build.rustc-wrapper"});
    return quiet_output_of(query);
  };
  const auto value = nlohmann::json::parse(ask("--format=json-value"), nullptr, false);
  const std::filesystem::path wrapper = value.is_string() ? value.get<std::string>() : "";
  if (wrapper.is_absolute() || !wrapper.has_parent_path()) return wrapper;
  // As in `build.rustc-wrapper = "tools/wrap" # /project/.cargo/config.toml`, where it counts from /project.
  const std::string line = ask("--show-origin");
  const size_t origin = line.find(" # ");
  const std::filesystem::path file = origin == std::string::npos ? "" : line.substr(origin + 3);
  return std::filesystem::absolute(is_regular_file(file) ? file.parent_path().parent_path() / wrapper
                                                         : wrapper);
}

bool CargoLine::chooses_targets() const {
  return std::any_of(options_.begin(), options_.end(), [](const std::string& word) {
    return contains({"--lib", "--bin", "--bins", "--test", "--tests", "--bench", "--benches", "--example",
                     "--examples", "--all-targets"},
                    word.substr(0, word.find('=')));
  });
}

Words CargoLine::command(const Folders& folders) const {
  Words words = cargo_;
  append(words, {action_, "--target-dir", folders.target});
  if (action_ == "test" && !chooses_targets()) words.emplace_back("--tests"); // All but the doctests.
  // The last setting wins, but those after an operand of `run` would go to the program.
  const Words build_folder = {"--config", "build.build-dir=" + nlohmann::json(folders.build).dump()};
  if (!folders.build.empty()) append(words, build_folder);
  for (size_t i = 0; i < options_.size(); i++) {
    if (options_[i] == "--target-dir") {
      i++;
    } else if (!options_[i].starts_with("--target-dir=")) {
      words.push_back(options_[i]);
      const bool is_setting =
          options_[i].starts_with("--config=") || (i > 0 && options_[i - 1] == "--config");
      if (is_setting && !folders.build.empty()) append(words, build_folder);
    }
  }
  append(words, arguments_);
  return words;
}

} // namespace tracer::cmds

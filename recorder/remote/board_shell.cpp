#include "recorder/remote/board_shell.h"

#include "utils/error.h"
#include "utils/file.h"
#include "utils/process.h"
#include "utils/progress.h"
#include "utils/text.h"

#include <unistd.h>
#include <xxhash.h>

#include <filesystem>

namespace tracer::recorder::remote {
namespace {

/// A login may print anything before our lines.
constexpr std::string_view report_mark = "tracer-says:";

// The shell reads its commands and our files from one stream, and may read ahead. So each script is one
// command, and nothing more is sent until it reports.
constexpr std::string_view greeting = R"sh(
tracer_say() { printf '\ntracer-says:%s\n' "$*"; }

tracer_try() {
  tracer_folder=$1/tracer-$(id -u)
  case $1 in /*) ;; *) tracer_folder=$PWD/$tracer_folder ;; esac
  [ -d "$tracer_folder" ] || { mkdir -p -- "$1" && mkdir -m 700 "$tracer_folder"; }
  if [ -d "$tracer_folder" ] && { [ -h "$tracer_folder" ] || [ ! -O "$tracer_folder" ]; }; then
    tracer_say "unfit $tracer_folder belongs to another user"
  elif ! (echo '#!/bin/sh' >"$tracer_folder/$$"); then
    tracer_say "unfit $1 is read-only or full"
  elif ! { chmod 700 "$tracer_folder/$$" && "$tracer_folder/$$"; }; then
    tracer_say "unfit $1 is mounted noexec"
  else
    rm -f "$tracer_folder/$$"
    tracer_folder=$(cd "$tracer_folder" && pwd -P)
    return 0
  fi
  rm -f "$tracer_folder/$$"
  return 1
} 2>/dev/null

tracer_take() {
  if head -c 1 </dev/null 2>/dev/null; then head -c "$1"; else dd bs=1 count="$1" 2>/dev/null; fi
}

# ORIGIN CONTENT NAME SIZE. A file replaces the earlier ones of its origin.
tracer_put() {
  set -- "$tracer_folder/$1" "$tracer_folder/$1-$2" "$3" "$4"
  if [ ! -f "$2/$3" ]; then
    for tracer_old in "$1"-*; do [ "$tracer_old" = "$2" ] || rm -rf "$tracer_old"; done
    tracer_say wants
    mkdir -p "$2" && tracer_take "$4" >"$2/.$$" && [ $(wc -c <"$2/.$$") = "$4" ] &&
      chmod 700 "$2/.$$" && mv -f "$2/.$$" "$2/$3" || { rm -f "$2/.$$"; exit 1; }
  fi
  tracer_say has
}

tracer_say "processor $(uname -m)"
for tracer_file in /lib/ld-*.so.* /lib64/ld-*.so.*; do
  [ ! -f "$tracer_file" ] || tracer_say "linker $tracer_file"
done
for tracer_parent in "$@"; do
  tracer_try "$tracer_parent" && break
  tracer_folder=
done
tracer_say "folder $tracer_folder"
)sh";

/// Memory comes before the card.
constexpr std::string_view usual_folders =
    R"("${TMPDIR:-/tmp}" /dev/shm "${XDG_CACHE_HOME:-$HOME/.cache}" /var/tmp)";

} // namespace

std::string digest_of(std::string_view bytes) {
  return fmt::format("{:016x}", XXH3_64bits(bytes.data(), bytes.size()));
}

BoardShell::BoardShell(Ssh& ssh, const RemoteOptions& options) : ssh_(ssh), options_(options) {
  const std::string folders =
      options.folder.empty() ? std::string(usual_folders) : shell_quoted({options.folder});
  write_fully(ssh_.socket(), fmt::format("{{ set -- {}\n{}}}\n", folders, greeting));
  std::vector<std::string> unfit;
  for (std::string subject; subject != "folder";) {
    const std::optional<std::string> report = next_report();
    if (!report) fail_to_log_in();
    subject = report->substr(0, report->find(' '));
    const std::string value = report->substr(report->find(' ') + 1);
    if (subject == "processor") facts_.processor = value;
    if (subject == "linker") facts_.linkers.push_back(value);
    if (subject == "unfit") unfit.push_back(value);
    if (subject == "folder") facts_.folder = value;
  }
  if (facts_.folder.empty())
    fail("{} has no folder that programs can be copied to and run from:\n  {}\nName one with --remote-dir",
         options.host, join(unfit, "\n  "));
}

void BoardShell::fail_to_log_in() const {
  const int status = ssh_.close();
  const std::string command = options_.ssh.empty() ? "ssh" : options_.ssh;
  if (status == not_found_status)
    fail("{} can't be reached: `{}` didn't find a command. Install an ssh client, or name one with --ssh",
         options_.host, command);
  fail("can't log in to {}: ssh ended with status {}. Check the host, the user and the key, until this "
       "works:\n  {} {} true",
       options_.host, status, command, shell_quoted({options_.host}));
}

std::optional<std::string> BoardShell::next_report() const {
  constexpr size_t most_chatter = 256 << 10;
  std::string line;
  for (size_t count = 0; count < most_chatter; count++) {
    char byte = 0;
    if (read(ssh_.socket(), &byte, 1) != 1) return std::nullopt;
    if (byte != '\n')
      line += byte;
    else if (line.starts_with(report_mark))
      return line.substr(report_mark.size());
    else
      line.clear();
  }
  fail("{} prints without end, and starts no shell. Check its login scripts, and --ssh", options_.host);
}

void BoardShell::send_file(const std::string& path, Bytes contents) {
  constexpr size_t piece_size = 64 << 10;
  Progress progress(fmt::format("copying {} to {}", file_name(path), options_.host), contents.size());
  for (size_t offset = 0; offset < contents.size(); offset += piece_size) {
    if (write_fully(ssh_.socket(), as_text(contents).substr(offset, piece_size)) != 0) return;
    progress.advance(piece_size);
  }
}

std::vector<std::string> BoardShell::copy_and_run(const std::vector<std::string>& files) {
  std::vector<MappedFile> contents;
  std::vector<std::string> paths;
  std::string script;
  for (const std::string& file : files) {
    const Bytes bytes = contents.emplace_back(file).bytes();
    const std::string origin = digest_of(std::filesystem::absolute(file).lexically_normal().string());
    const std::string content = digest_of(as_text(bytes));
    const std::string name(file_name(file));
    script += shell_quoted({"tracer_put", origin, content, name, std::to_string(bytes.size())}) + "; ";
    paths.push_back(fmt::format("{}/{}-{}/{}", facts_.folder, origin, content, name));
  }
  write_fully(ssh_.socket(), fmt::format("{{ {}exec {}; }}\n", script, shell_quoted({paths.front()})));

  for (size_t i = 0; i < files.size(); i++) {
    std::optional<std::string> report = next_report();
    if (report == "wants") {
      send_file(files[i], contents[i].bytes());
      report = next_report();
    }
    if (report != "has")
      fail("{} can't be copied to {}:{}: that is full, or the link was lost. Name another folder with "
           "--remote-dir",
           files[i], options_.host, facts_.folder);
  }
  return paths;
}

} // namespace tracer::recorder::remote

#include "libmcount/preload/environment.h"

#include "libmcount/preload/symbols.h"
#include "libmcount/session.h"
#include "libmcount/text.h"

#include <fcntl.h>

extern "C" [[gnu::visibility("default")]] char** __environ;

namespace tracer::runtime {
namespace {

constexpr char preload_variable[] = "LD_PRELOAD";
/// An emulated program's children start on the host, whose dynamic linker would complain about this library.
/// So they get it from the emulator, which sets the variables in this one's list.
constexpr char emulator_variable[] = "QEMU_SET_ENV";
/// Says that the others were added by the parent's runtime.
constexpr char added_variable[] = "TRACER_ADDED";
constexpr char added_assignment[] = "TRACER_ADDED=1";

/// A copy, since a program may write over its environment.
char session_assignment[sizeof abi::session_variable + abi::max_address_size];
const char* runtime_path;

char* value_of(char* variable, const char* name) {
  char* rest = after_prefix(variable, name);
  return rest && *rest == '=' ? rest + 1 : nullptr;
}

/// Where the runtime is in a value of LD_PRELOAD, with the separator after it. Empty if it isn't.
Range find_runtime_in(const char* list) {
  const auto is_separator = [](char letter) { return letter == ':' || letter == ' '; };
  for (const char* start = list; start && *start; start++) {
    const char* end = start == list || is_separator(start[-1]) ? after_prefix(start, runtime_path) : nullptr;
    if (end && (!*end || is_separator(*end))) return {address_of(start), address_of(end) + (*end != 0)};
  }
  return {};
}

void remove_runtime_from(char* list) {
  if (const Range found = find_runtime_in(list); found.size())
    copy_text(reinterpret_cast<char*>(found.begin), reinterpret_cast<char*>(found.end));
}

/// Moves it in front of `__environ`. Closing the gap from behind would break programs that look for the
/// auxiliary vector after the environment's end.
void hide_variable(const char* name) {
  char** place = __environ;
  while (*place && !value_of(*place, name)) place++;
  char* hidden = *place;
  if (!hidden) return;
  for (; place != __environ; place--) place[0] = place[-1];
  *__environ++ = hidden;
}

void leave_emulator_list() {
  char* list = find_variable(__environ, emulator_variable);
  if (!list || !value_of(list, preload_variable)) return;
  const char* rest = list;
  while (*rest && *rest != ',') rest++;
  if (*rest)
    copy_text(list, rest + 1);
  else
    hide_variable(emulator_variable);
}

template <typename... Texts>
char* concatenate(char* to, Texts... texts) {
  ((to = copy_text(to, texts)), ...);
  return to;
}

} // namespace

char* find_variable(char* const* environment, const char* name) {
  for (char* const* variable = environment; variable && *variable; variable++)
    if (char* value = value_of(*variable, name)) return value;
  return nullptr;
}

void leave_preload_list() { remove_runtime_from(find_variable(__environ, preload_variable)); }

void take_over_environment() {
  runtime_path = own_path();
  concatenate(session_assignment, abi::session_variable, "=",
              find_variable(__environ, abi::session_variable));
  if (!find_variable(__environ, added_variable)) {
    if (session->is_emulated) leave_preload_list();
    return;
  }
  if (session->is_emulated) leave_emulator_list();
  const char* list = find_variable(__environ, preload_variable);
  if (list && is_same_text(list, runtime_path))
    hide_variable(preload_variable);
  else
    leave_preload_list();
  hide_variable(abi::session_variable);
  hide_variable(added_variable);
}

ChildEnvironment::ChildEnvironment(char* const* given)
    : given_(given), preload_(find_variable(given, preload_variable)) {
  if (!*session_assignment || !*runtime_path || has_stopped() || load(session->has_ended)) return;
  const char* address = find_variable(given, abi::session_variable);
  if (address && !is_same_text(address, session_assignment + sizeof abi::session_variable)) return;
  while (given && given[count_]) count_++;
  const bool is_listed = find_runtime_in(preload_).size() != 0;
  constexpr int read_permission = 4;
  if (failed(syscall(SYS_faccessat, AT_FDCWD, runtime_path, read_permission)))
    change_ = is_listed ? Change::remove : Change::none;
  else
    change_ = is_listed && address ? Change::none : Change::add;
}

size_t ChildEnvironment::size() const {
  if (change_ < Change::add) return 0;
  const char* settings = find_variable(given_, emulator_variable);
  return (count_ + 4) * sizeof(char*) + sizeof "QEMU_SET_ENV=LD_PRELOAD=:," + length_of(runtime_path) +
         (preload_ ? length_of(preload_) : 0) + (settings ? length_of(settings) : 0);
}

char* const* ChildEnvironment::build(void* room) const {
  if (change_ < Change::add) return given_;
  char** next = static_cast<char**>(room);
  char* preload = reinterpret_cast<char*>(next + count_ + 4);
  const bool is_for_emulator = session->is_emulated && change_ == Change::add;
  char* list = is_for_emulator ? concatenate(preload, emulator_variable, "=") : preload;
  list = concatenate(list, preload_variable, "=");
  if (change_ == Change::add) {
    const char* settings = is_for_emulator ? find_variable(given_, emulator_variable) : nullptr;
    concatenate(list, runtime_path, preload_ ? ":" : "", preload_ ? preload_ : "", settings ? "," : "",
                settings ? settings : "");
    *next++ = session_assignment;
    *next++ = const_cast<char*>(added_assignment);
  } else {
    copy_text(list, preload_);
    remove_runtime_from(list);
  }
  if (*list) *next++ = preload;
  for (size_t i = 0; i < count_; i++)
    if (!value_of(given_[i], is_for_emulator ? emulator_variable : preload_variable) &&
        !value_of(given_[i], abi::session_variable))
      *next++ = given_[i];
  *next = nullptr;
  return static_cast<char**>(room);
}

size_t ChildEnvironment::size_of_command(const char* command) const {
  constexpr size_t most_shell_words = 160;
  return most_shell_words + sizeof session_assignment + length_of(runtime_path) + length_of(command);
}

const char* ChildEnvironment::build_command(const char* command, char* room) const {
  for (const char* letter = runtime_path; *letter; letter++)
    if (*letter == '\'') return command;
  const bool is_emulated = session->is_emulated;
  concatenate(room, "export ", added_assignment, " ", session_assignment,
              is_emulated ? " QEMU_SET_ENV=" : " ", "LD_PRELOAD='", runtime_path,
              "'\"${LD_PRELOAD+:$LD_PRELOAD}", is_emulated ? "${QEMU_SET_ENV+,$QEMU_SET_ENV}" : "", "\"; ",
              command);
  return room;
}

} // namespace tracer::runtime

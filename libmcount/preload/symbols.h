// Looks up functions without dlsym, which takes a lock, may allocate, and resets dlerror().
#pragma once

#include "libmcount/state.h"

#include <link.h>

#pragma GCC visibility push(hidden)

extern "C" const ElfW(Ehdr) __ehdr_start;
extern "C" const char __stop_tracer_reserve[];

namespace tracer::runtime {

// These call the C library, and return null if there is no such function.

void* find_in_vdso(const char* name);

/// The program's own entry in the dynamic linker's list of modules.
const link_map* first_link_map();

/// The runtime's path as the dynamic linker was given it, or an empty text.
const char* own_path();

/// All of the runtime: its code, the stubs and its tables.
inline Range own_image() { return {address_of(&__ehdr_start), address_of(__stop_tracer_reserve)}; }

void* find_in(const link_map* module, const char* name);

/// The definition that the program would use if libmcount had none.
void* find_next(const char* name);

/// The next definition in a module that also defines `neighbour`.
void* find_next_beside(const char* name, const char* neighbour);

/// `find_next`, with the answer kept in `known`.
template <typename Function>
Function* find_next_once(void*& known, const char* name) {
  if (!load(known)) store(known, find_next(name));
  return reinterpret_cast<Function*>(load(known));
}

/// The code of the library that has `find_next(name)`.
Range code_with_next(const char* name);

inline bool is_shared_libgcc(const link_map& module) {
  constexpr char name[] = "/libgcc_s.so.1";
  size_t length = 0;
  while (module.l_name[length]) length++;
  return length >= sizeof name &&
         __builtin_memcmp(module.l_name + length + 1 - sizeof name, name, sizeof name) == 0;
}

/// Whether the address is in the program itself, and not in a library.
bool is_in_program(uintptr_t address);
/// Whether the program's `dlopen` searches elsewhere than the runtime's would.
bool program_has_own_search_path();

/// Set once `dlmopen` is called.
extern bool has_other_namespace;
/// The segment of this type in the library from `dlmopen` that has the code at `address`, or an empty range.
Range segment_in_other_namespaces(uintptr_t address, uint32_t type);

/// A digest of the names and addresses of the libraries in all namespaces.
uintptr_t digest_of_libraries();

/// Keeps the dynamic linker from binding later libraries to the program's own definition, if it exports one.
void hide_program_symbol(const char* name);
/// The same for the runtime's.
void hide_own_symbol(const char* name);
/// Gives the libraries from `dlmopen` that are not yet relocated a definition for an import.
void define_in_other_namespaces(const char* name, uintptr_t address);

} // namespace tracer::runtime

#pragma GCC visibility pop

// The functions that compilers make of Rust's `async fn` and C++'s coroutines, by their symbols.
#pragma once

#include <cstdint>
#include <string_view>

namespace tracer::binary {

/// "Future" stands for a coroutine's frame too, and "poll" for resuming it.
enum class FutureRole : uint8_t {
  none,
  rust_poll,    ///< Or any other closure: only its code can tell.
  rust_drop,    ///< The drop glue of either.
  gcc_resume,   ///< `f.actor`, which also runs the start of the coroutine, and its destruction.
  clang_resume, ///< `f.resume`
  cxx_destroy,
};

FutureRole future_role_of(std::string_view symbol);

constexpr bool is_poll(FutureRole role) {
  return role == FutureRole::rust_poll || role == FutureRole::gcc_resume || role == FutureRole::clang_resume;
}

constexpr bool is_coroutine(FutureRole role) { return role >= FutureRole::gcc_resume; }

/// Whether it is one of the functions by which rustc's futures panic if they are polled after their end.
bool is_future_panic(std::string_view symbol);

/// For a function that resumes a coroutine: the symbol of the one that the source declares.
std::string_view coroutine_symbol(std::string_view symbol);

// A future's state is a number that says where it goes on. These are the ones with a fixed meaning.
namespace future_state {
inline constexpr uint8_t unpolled = 0;
inline constexpr uint8_t rust_panicked = 2;
inline constexpr uint8_t rust_first_await = 3;
/// gcc counts its awaits in steps of two from here, and adds one to destroy the coroutine.
inline constexpr uint8_t gcc_initial_suspend = 2;
} // namespace future_state

} // namespace tracer::binary

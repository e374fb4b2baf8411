// What generated programs call. None of it is instrumented. prelude.rs declares the same for Rust.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef void (*Entry)(int32_t);

// log.c: the program's own account of its calls. A frame is what `log_enter` returned.
uint32_t log_enter(uint32_t function);
void log_tail_call(void);
void log_landing(uint32_t frame); // Any calls inside `frame` have been left without returning.
void log_returning(void);         // The values that follow are the result.
void log_return(void);
void log_signed(int64_t value);
void log_unsigned(uint64_t value);
void log_real(double value);
void log_text(const char* text);

// tasks.c: threads, processes and signals.
void begin_program(void);
void start_timer(Entry handler);
void count_tick(void);
void end_program(void);
void run_threads(Entry entry, int32_t seed, int32_t count);
void exit_thread(void);
void run_forked(Entry entry, int32_t seed);
void run_as_child(Entry entry, int32_t seed);
void wait_for_child(int32_t pid);
void exit_process(void);
void split(void); // Both processes return from this: first the child, which runs until `end_split`.
void end_split(void);
void raise_signal(Entry handler, int32_t number, bool on_alternate_stack);

// walk.c. Neither changes with where the program is loaded, and only its own code counts.
uint32_t place_in_program(const void* address);
uint32_t hash_of_callers(void);

// fibers.c. Fibers that need more than `turns` are abandoned.
void run_fibers(Entry entry, int32_t seed, int32_t count, int32_t turns, bool by_hand, bool migrate);
void yield_fiber(void);
void* jump_target(void); // Each stack has its own.
void set_jump_target(void* target);

#ifdef __cplusplus
}
#endif

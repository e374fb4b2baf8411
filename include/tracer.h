/* Lets a program mark its own trace, and steer its recording. For C and C++, with gcc or clang.
 *
 * There is nothing to link, and without `tracer record` each function does nothing. Any thread or signal
 * handler may call them. Text is cut at 256 bytes. */
#ifndef TRACER_H
#define TRACER_H

#ifdef __cplusplus
extern "C" {
#endif

/* The runtime defines this. */
void tracer_request(int kind, const char* text, long long value) __attribute__((weak, visibility("default")));

#define TRACER_INLINE static __inline__ __attribute__((always_inline, no_instrument_function, unused))

TRACER_INLINE void tracer_request_if_traced(int kind, const char* text, long long value) {
  /* In a static program nothing binds that name, so the recorder fills every word of this section. */
  static __typeof__(tracer_request)* volatile slot __attribute__((section("tracer_request_slots")));
  __typeof__(tracer_request)* request;
#ifdef __x86_64__
  /* In a program that is not position-independent, the linker would settle on a null pointer. */
  __asm__(".weak tracer_request; {movq tracer_request@GOTPCREL(%%rip), %0|mov %0, [rip + "
          "tracer_request@GOTPCREL]}"
          : "=r"(request));
#else
  request = tracer_request;
#endif
  if (!request) request = slot;
  if (request) request(kind, text, value);
}

/* Puts `text` into the trace, inside the current call. */
TRACER_INLINE void tracer_mark(const char* text) { tracer_request_if_traced(1, text, 0); }

/* Records that the counter `name` now has this value. */
TRACER_INLINE void tracer_counter(const char* name, long long value) {
  tracer_request_if_traced(2, name, value);
}

/* These switch tracing for all threads and processes of the recording. */
TRACER_INLINE void tracer_on(void) { tracer_request_if_traced(3, "", 0); }
TRACER_INLINE void tracer_off(void) { tracer_request_if_traced(4, "", 0); }

/* With `record --ring`, writes out what the rings hold. */
TRACER_INLINE void tracer_snapshot(void) { tracer_request_if_traced(5, "", 0); }

#undef TRACER_INLINE

#ifdef __cplusplus
}
#endif

#endif

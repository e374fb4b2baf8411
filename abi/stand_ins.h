// The functions that the injected runtime stands in for. With no dynamic linker to bind them, the recorder
// finds each in the C library, or in the static program, and gives it a detour to the runtime's function of
// the same name. It also tells the runtime the way to the original.
#pragma once

#include <stdint.h> // NOLINT(modernize-deprecated-headers): the runtime has no C++ library

namespace tracer::abi {

struct StandIn {
  enum Use : uint8_t {
    always,
    from_start,  ///< Not in a process that we attach to.
    emulated,    ///< Only where the runtime has loaded the program.
    finds_stubs, ///< For unwinders. It has to last, since stubs outlive the recording.
    only_called, ///< It gets no detour.
  };

  char name[24];
  Use use;
};

inline constexpr StandIn stand_ins[] = {
    {"mcount", StandIn::always},
    {"_mcount", StandIn::always},
    {"__gnu_mcount_nc", StandIn::always},
    {"__fentry__", StandIn::always},
    {"fork", StandIn::always},
    {"vfork", StandIn::always},
    {"clone", StandIn::always},
    {"dlopen", StandIn::always},
    {"dlmopen", StandIn::always},
    {"dlsym", StandIn::always},
    {"dlvsym", StandIn::always},
    {"longjmp", StandIn::always},
    {"__longjmp_chk", StandIn::always},
    {"pthread_setname_np", StandIn::always},
    {"__nptl_deallocate_tsd", StandIn::always},
    {"execve", StandIn::from_start},
    {"mlockall", StandIn::from_start},
    {"prctl", StandIn::from_start},
    {"__monstartup", StandIn::from_start},
    {"_mcleanup", StandIn::from_start},
    {"readlink", StandIn::emulated},
    {"_dl_find_object", StandIn::finds_stubs},
    {"dl_iterate_phdr", StandIn::finds_stubs},
    {"__gnu_Unwind_Find_exidx", StandIn::finds_stubs},
    {"search_EIT_table", StandIn::finds_stubs},
    {"__errno_location", StandIn::only_called},
    {"_setjmp", StandIn::only_called},
    {"gnu_get_libc_version", StandIn::only_called},
    {"__libc_setup_tls", StandIn::only_called},
    {"pthread_getcpuclockid", StandIn::only_called},
};

inline constexpr uint32_t stand_in_count = sizeof stand_ins / sizeof *stand_ins;

} // namespace tracer::abi

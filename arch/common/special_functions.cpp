// The one table of functions that can't be hooked like any other.
#include "arch/common/special_functions.h"

namespace tracer::arch {
namespace {

struct Row {
  Special kind;
  std::initializer_list<std::string_view> names; ///< A final `*` stands for any ending.
};

// clang-format off
const Row table[] = {
    {Special::returns_twice,
     {"setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "vfork", "__vfork", "getcontext", "_ITM_beginTransaction"}},
    // The dynamic linker takes the RUNPATH, the namespace and the meaning of RTLD_NEXT from the caller.
    {Special::looks_at_caller,
     {"dlopen", "dlmopen", "dlsym", "dlvsym", "__dlsym_time64", "dl_iterate_phdr",
      "_Unwind_Backtrace", "unw_backtrace"}},
    {Special::unwinder,
     {"_Unwind_*", "__gnu_Unwind_*", "__gnu_unwind_*", "__cxa_end_cleanup", "__gxx_personality_v0",
      "__gcc_personality_v0", "_dl_find_object", "unw_*", "_Ux86_64_*", "_ULx86_64_*", "_Uarm_*", "_ULarm_*",
      "_Uaarch64_*", "_ULaarch64_*"}},
    {Special::own_convention,
     {"__tls_get_addr", "__aeabi_*", "__gnu_thumb1_case_*", "__morestack*", "__rust_probestack", "__arm_*",
      "__x86_indirect_*", "__x86_return_thunk", "__llvm_retpoline_*", "OUTLINED_FUNCTION_*", "__restore_rt"}},
    {Special::never_shown,
     {"mcount", "_mcount", "__gnu_mcount_nc", "__fentry__", "__cyg_profile_func_*", "__gmon_start__",
      "__monstartup", "monstartup", "moncontrol", "_mcleanup", "__libc_start_main", "__cxa_finalize",
      "_ITM_registerTMCloneTable", "_ITM_deregisterTMCloneTable", "__register_frame_info",
      "__deregister_frame_info", "tracer_request"}},
    // What the C library and the compiler link into every module.
    {Special::never_shown,
     {"_start", "_init", "_fini", "__libc_csu_*", "_dl_relocate_static_pie", "call_weak_fn", "frame_dummy",
      "register_tm_clones", "deregister_tm_clones", "__do_global_dtors_aux", "__xray_*",
      "__libc_start_call_main", "libc_start_main_stage2"}},
    // Sanitizers call these for each access, and report their callers.
    {Special::never_shown, {"__asan_*", "__hwasan_*", "__msan_*", "__tsan_*", "__ubsan_*", "__sanitizer_*"}},
};
// clang-format on

} // namespace

bool is_checked_by_runtime(std::string_view name) {
  return name == "dlopen" || name == "dlmopen" || name == "dlsym" || name == "dlvsym";
}

Special special_kind(std::string_view name) {
  for (const Row& row : table)
    for (const std::string_view pattern : row.names)
      if (pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1)) : name == pattern)
        return row.kind;
  return Special::no;
}

bool is_never_patched(std::string_view name) {
  // Or every static program would end with these still running.
  const bool follows_main =
      name == "exit" || name == "__run_exit_handlers" || name == "_exit" || name == "_Exit";
  return follows_main || special_kind(name) == Special::never_shown;
}

} // namespace tracer::arch

// Linked into a workload: keeps all its calls in XRay's fastest mode, and writes them out at the end.
#include <xray/xray_log_interface.h>

static struct Recorder {
  Recorder() {
    __xray_log_select_mode("xray-fdr");
    __xray_log_init_mode(
        "xray-fdr", "func_duration_threshold_us=0:grace_period_ms=0:buffer_size=1048576:buffer_max=1024");
    __xray_patch();
  }

  ~Recorder() {
    __xray_log_finalize();
    __xray_log_flushLog();
  }
} recorder;

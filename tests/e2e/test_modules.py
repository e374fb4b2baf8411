"""Modules whose files change, whose code is writable or foreign, or that are loaded in unusual ways."""
import json
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from harness.paths import BUILD, PROGRAMS
from harness.process import run
from harness.targets import THUMB, X86_64
from harness.unwinders import link_flags

INSTRUMENTED, PATCHED = ("-pg", []), ("", ["-P", ".@libplugin", "-P", ".@memfd:libplugin"])
EITHER_WAY = pytest.mark.parametrize("flags, options", [INSTRUMENTED, PATCHED], ids=["-pg", "-P"])
UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []


def check_plugin_is_traced(tracer, target, flags, options, steps):
    program = tracer.build("recording/changing_files.c", "cc -pg", target, [f"plugin -DPLUGIN {flags}"])
    for path in program, tracer.folder / "libplugin.so":  # The built files are shared with other tests.
        shutil.move(shutil.copy(path, tracer.folder / "copy"), path)
    command = [*UNPRIVILEGED, tracer.path, "record", "--no-event", *options, program, *steps.split()]
    assert run(command, tracer.folder).check().out == "done\n"
    calls = [call.shape() for call in tracer.replay().find("plugin_outer")]
    assert calls == steps.count("call") * ["plugin_outer(plugin_inner)"]


@EITHER_WAY
@pytest.mark.parametrize("steps", [
    "open call touch other call", "open rename other call", "open call replace other call close open call",
    "open delete other call", "memfd other call", "private open call close open delete other call",
    "private fork open call other call",
])
def test_a_module_is_what_is_mapped(tracer, flags, options, steps):
    check_plugin_is_traced(tracer, X86_64, flags, options, steps)


def test_files_may_change_on_any_target(tracer, target):
    check_plugin_is_traced(tracer, target, *PATCHED, "private open call touch other replace other call")


@pytest.mark.parametrize("flags", ["-pg", "-pg -Wl,-z,now", "-finstrument-functions"])
def test_a_library_that_prefers_the_hooks_of_the_c_library_gets_ours(tracer, target, flags):
    steps = "deepbind call close lazy-deepbind call close dlmopen call"
    check_plugin_is_traced(tracer, target, flags, [], steps)


CONSTRUCTED = """
    #ifdef PLUGIN
    void plugin_inner(void) {}
    __attribute__((constructor)) void plugin_outer(void) { plugin_inner(); }
    #else
    #define _GNU_SOURCE
    #include <dlfcn.h>
    int main(void) { return !OPEN "./libplugin.so", RTLD_NOW); }
    #endif"""


@pytest.mark.release_only
@EITHER_WAY
def test_the_constructors_in_another_namespace_are_traced(tracer, target, flags, options):
    text = CONSTRUCTED.replace("OPEN ", "dlmopen(LM_ID_NEWLM, ")
    program = tracer.build_text("opens.c", text, "cc -pg", target, [f"plugin -DPLUGIN {flags}"])
    tracer.record(*options, program)
    assert tracer.replay("--no-event").only("plugin_outer").shape() == "plugin_outer(plugin_inner)"


@pytest.mark.release_only
def test_so_they_are_where_namespaces_are_not_listed_for_debuggers(tracer, target):
    """The program takes the list away, which glibc before 2.35 doesn't have."""
    program = tracer.build_text("unlisted.c", CONSTRUCTED.split("int main")[0] + """
        #include <link.h>
        int main(void) {
          Lmid_t space;
          dlinfo(dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_NOW), RTLD_DI_LMID, &space);
          for (ElfW(Dyn)* entry = _DYNAMIC; entry->d_tag; entry++)
            if (entry->d_tag == DT_DEBUG) ((struct r_debug*)entry->d_un.d_ptr)->r_version = 1;
          return !dlmopen(space, "./libplugin.so", RTLD_NOW);
        }
        #endif""", "cc -pg", target, ["plugin -DPLUGIN -pg"])
    tracer.record(program)
    assert tracer.replay("--no-event").only("plugin_outer").shape() == "plugin_outer(plugin_inner)"


@pytest.mark.release_only
def test_so_they_are_if_a_plugin_makes_the_namespace(tracer):
    text = CONSTRUCTED.replace("OPEN ", "dlmopen(LM_ID_NEWLM, ")
    tracer.build_text("opens.c", text, "cc -shared -fPIC", X86_64, ["plugin -DPLUGIN -pg"])
    tracer.record(tracer.build_text("host.c", """
        #include <dlfcn.h>
        int main(void) { return ((int (*)(void))dlsym(dlopen("./opens", RTLD_NOW), "main"))(); }"""))
    assert tracer.replay("--no-event").only("plugin_outer").shape() == "plugin_outer(plugin_inner)"


@pytest.mark.release_only
def test_with_musl_a_library_is_patched_before_its_constructors(tracer):
    (tracer.folder / "opens.c").write_text(CONSTRUCTED.replace("OPEN ", "dlopen("))
    run("musl-gcc opens.c -DPLUGIN -shared -fPIC -o libplugin.so".split(), tracer.folder).check()
    run("musl-gcc opens.c -o opens".split(), tracer.folder).check()
    tracer.record("-P", ".@libplugin", "./opens")
    assert tracer.replay("--no-event").only("plugin_outer").shape() == "plugin_outer(plugin_inner)"


THROWS = """
    #ifdef PLUGIN
    void thrower() { throw 7; }
    extern "C" int plugin() try { thrower(); return 0; } catch (int number) { return number; }
    #else
    #include <dlfcn.h>
    int main() {
      void* library = dlmopen(LM_ID_NEWLM, "./libplugin.so", RTLD_NOW);
      return ((int (*)())dlsym(library, "plugin"))() != 7;
    }
    #endif"""


@pytest.mark.parametrize("unwinder", ["libgcc", "llvm"])
def test_a_library_in_another_namespace_can_throw(tracer, target, unwinder):
    flags = shlex.join(link_flags(unwinder, False, target))
    program = tracer.build_text("throws.cpp", THROWS, "c++ -pg", target, [f"plugin -DPLUGIN -pg {flags}"])
    tracer.record(program)
    assert tracer.replay().only("thrower").ending == "unwound"


@pytest.mark.release_only
def test_so_it_can_on_arm_where_the_c_library_cannot_find_objects(tracer):
    """Before 2.35, glibc doesn't have that function."""
    library = Path(f"/usr/{THUMB.triple}/lib/libc.so.6").read_bytes()
    assert b"\0_dl_find_object\0" in library
    (tracer.folder / "libc.so.6").write_bytes(library.replace(b"\0_dl_find_object\0", b"\0_dl_find_nobody\0"))
    program = tracer.build_text("throws.cpp", THROWS, "c++ -pg", THUMB, ["plugin -DPLUGIN -pg"])
    tracer.record(program, env={"QEMU_SET_ENV": f"LD_LIBRARY_PATH={tracer.folder}"})
    assert tracer.replay().only("thrower").ending == "unwound"


def test_the_runtime_leaves_the_first_thread_key_to_each_namespace(tracer, target):
    program = tracer.build_text("keys.c", """
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <pthread.h>
        static void* visit(void* key) { return pthread_getspecific(*(pthread_key_t*)key); }
        int main(void) {
          pthread_key_t other, own;
          void* library = dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_NOW);
          int (*create)(pthread_key_t*, void*) = dlsym(library, "pthread_key_create");
          return create(&other, NULL) || pthread_key_create(&own, NULL) || own != 0 || visit(&other) != NULL;
        }""", "cc -pg -pthread", target)
    tracer.record(program)


def test_the_hooks_that_a_program_defines_are_left_to_it(tracer):
    program = tracer.build_text("own.c", """
        #ifdef PLUGIN
        void plugin(void) {}
        #else
        #include <dlfcn.h>
        int entries;
        void __cyg_profile_func_enter(void* function, void* caller) { entries++; }
        void __cyg_profile_func_exit(void* function, void* caller) {}
        int main(void) {
          ((void (*)(void))dlsym(dlopen("./libplugin.so", RTLD_NOW), "plugin"))();
          return entries != 1;
        }
        #endif""", "cc -rdynamic", libraries=["plugin -DPLUGIN -finstrument-functions"])
    tracer.record("-P", "main", program)


@pytest.mark.parametrize("how", ["-DOPEN", "-Wl,--no-as-needed,-rpath,$ORIGIN -L. -learly"],
                         ids=["opened", "linked"])
def test_a_library_is_patched_before_its_constructor_starts_a_thread(tracer, target, how):
    program = tracer.build("patch/early_thread.c", f"cc -pg {how} -lm", target, ["early -DLIBRARY -pthread"])
    tracer.record("-P", "^step$@libearly", program)
    assert tracer.call_counts()["step"] == 100


def test_code_that_the_program_made_writable_stays_so_when_it_is_culled(tracer, target):
    program = tracer.build("patch/writable_code.c", "cc -O1 -pg -DOWN_PROTECTION", target)
    assert tracer.record("--cull", program).out == "010\n"
    assert 0 < tracer.call_counts()["second"] < 100_000


def test_a_writable_segment_stays_so_when_it_is_patched(tracer, target):
    program = tracer.build("patch/writable_code.c", "cc -O1", target)
    image = bytearray(program.read_bytes())
    is_64_bit = image[4] == 2
    table, size, flags = (64, 56, 4) if is_64_bit else (52, 32, 24)
    for header in range(table, table + size * image[56 if is_64_bit else 44], size):
        image[header + flags] |= 2 * (image[header + flags] & 1)  # PF_W beside each PF_X
    program.unlink()
    program.write_bytes(image)
    program.chmod(0o755)
    assert tracer.record("-P", ".", program).out == "111\n"
    assert tracer.call_counts()["second"] == 100_000


@pytest.mark.parametrize("flags, options", [("-pg", []), ("", ["-P", "."])], ids=["instrumented", "patched"])
def test_a_very_long_name_is_a_function_of_its_own(tracer, flags, options):
    name = "f" + 70_000 * "x"
    text = f"volatile int n; void {name}(void) {{ n++; }} int main() {{ {name}(); }}"
    program = tracer.build_text("long.c", text, f"cc {flags}")
    tracer.record("--no-libcall", *options, program)
    assert tracer.call_counts() == {"main": 1, name[:65536]: 1}


def build_go(tracer, *options):
    shutil.copy(PROGRAMS / "patch/mixed.go", tracer.folder)
    (tracer.folder / "go.mod").write_text("module mixed\n")
    (tracer.folder / "part.c").write_text("""
        #include <unistd.h>
        int descend(int depth);
        int through_c(int depth) { return descend(depth) + (getpid() == 0); }""")
    environment = {"GOCACHE": str(BUILD / "go-cache"), "CGO_ENABLED": "1", "GOFLAGS": "-buildvcs=false"}
    run(["go", "build", *options], tracer.folder, environment).check()


@pytest.mark.parametrize("link_flags", ["", "-s"], ids=["with symbols", "stripped"])
def test_go_code_is_left_alone_and_its_c_code_is_traced(tracer, link_flags):
    build_go(tracer, "-o", "mixed", f"-ldflags={link_flags}")
    messages = tracer.record("-P", ".", "./mixed").err
    assert re.search(r"^30000$", messages, re.M) and "Go code" in messages
    counts = tracer.call_counts()
    assert counts["getpid"] >= 1 and counts["descend"] == 1
    assert not [name for name in counts if name.startswith(("main.", "runtime."))]


def test_go_code_in_a_c_program_is_left_alone(tracer):
    build_go(tracer, "-buildmode=c-archive", "-o", "mixed.a")
    (tracer.folder / "host.c").write_text("int through_c(int); int main() { return !through_c(20000); }")
    run(["gcc", "host.c", "mixed.a", "-pthread", "-o", "host"], tracer.folder).check()
    assert "Go code" in tracer.record("-P", ".", "./host").err
    assert [call.name for call in tracer.replay("--no-event").only("main").children] == ["through_c"]


def record_tail_dlopen(tracer, target, link_flags, name, *options):
    program = tracer.build("recording/ends_in_dlopen.c", f"cc -O2 -pg {link_flags}", target,
                           ["plugin -DPLUGIN"])
    tracer.record(*options, program, name, env={"LD_LIBRARY_PATH": "" if link_flags else str(tracer.folder)})
    return tracer.replay()


@pytest.mark.parametrize("name", ["./libplugin.so", "libplugin.so"])
def test_a_function_that_ends_in_dlopen_keeps_its_time(tracer, target, name):
    replay = record_tail_dlopen(tracer, target, "", name)
    assert replay.only("load").shape() == "load(dlopen)"
    assert replay.only("dlopen").duration_ns >= 50e6
    assert [call.ending for call in replay.find("dlsym")] == ["", "exit unknown"]


@pytest.mark.parametrize("name", ["$ORIGIN/libplugin.so", "libplugin.so"])
@pytest.mark.parametrize("options", [[], ["--no-libcall"]], ids=["libcall", "no-libcall"])
def test_where_dlopen_needs_its_caller_the_exit_is_unknown(tracer, name, options):
    replay = record_tail_dlopen(tracer, X86_64, "-Wl,--enable-new-dtags,-rpath,$ORIGIN", name, *options)
    assert replay.only("load").ending == "exit unknown"
    rows = {row["name"]: row for row in json.loads(tracer.output("report", "--format", "json"))}
    assert rows["main"]["total_ns"] - sum(rows[name]["self_ns"] for name in ("main", "load")) >= 50e6


@pytest.mark.parametrize("style", ["gnu", "sysv"])
def test_exports_are_found_by_either_hash_table(tracer, target, style):
    """Otherwise the call would show twice: as a library call, and by the function's own hook."""
    library = f"own -DLIBRARY -pg -Wl,--hash-style={style}"
    program = tracer.build_text("linked.c", """
        #ifdef LIBRARY
        void exported(void) {}
        #else
        void exported(void);
        int main(void) { exported(); }
        #endif""", "cc -pg -L. -lown -Wl,-rpath,$ORIGIN", target, [library])
    tracer.record(program)
    assert tracer.replay().only("main").shape() == "main(exported)"

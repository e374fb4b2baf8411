"""Installed trees, archives and builds for boards."""
import shutil
from pathlib import Path

import pytest

from harness.make import copy_project, make
from harness.paths import ROOT, TRACER
from harness.process import run
from harness.targets import ARMV7
from harness.tracer import Tracer

pytestmark = [pytest.mark.release_only, pytest.mark.xdist_group("make")]  # They share the build folder.


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def check_tree(prefix, folder, target=ARMV7):
    """Moves the tree, and uses it through a link."""
    moved = prefix.rename(folder / "moved here")
    assert any(moved.glob("share/man/man1/tracer-record.1*"))
    assert {"README.md", "CONTRIBUTING.md", "examples/hello.c"} < files_in(moved / "share/doc/tracer")
    (folder / "link").symlink_to(moved / "bin/tracer")
    tracer = Tracer(folder, folder / "link")
    tracer.record("--no-libcall", tracer.build("core/dummy.c", target=target))
    assert tracer.replay().only("main").shape() == "main(f(g))"
    return tracer


def test_installed_tree_can_be_moved(tmp_path):
    make("install", f"DESTDIR={tmp_path}/stage", "PREFIX=/opt/tracer")
    tracer = check_tree(tmp_path / "stage/opt/tracer", tmp_path)
    assert not files_in(tmp_path / "stage")
    copy_project("cargo", tmp_path)
    assert tracer.output("cargo", "run", "you") == "Hello, you\n"
    assert tracer.call_counts()["greeter::greet"] == 1


def test_uninstall_removes_ours_and_nothing_else(tmp_path):
    prefix = tmp_path / "a prefix"
    others = {"bin/tracer-gui", "share/man/man1/tracer-gui.1", "lib/libtracer.so"}
    make("install", f"PREFIX={prefix}")
    for name in others:
        (prefix / name).touch()
    make("uninstall", f"PREFIX={prefix}")
    assert files_in(prefix) == others


def test_tarball_holds_a_static_tool(tmp_path):
    make("dist", "DIST_TRIPLES=x86_64-linux-gnu", f"DIST={tmp_path}")
    [tarball] = tmp_path.glob("tracer-*-amd64.tar.gz")
    run(["tar", "xf", tarball], tmp_path).check()
    tracer = check_tree(tmp_path / tarball.name.removesuffix(".tar.gz"), tmp_path)
    assert "no dynamic section" in run(["readelf", "--dynamic", tracer.path], tmp_path).out


def test_package_names_its_libraries(tmp_path):
    make("deb", f"DIST={tmp_path}")
    [package] = tmp_path.glob("tracer_*_amd64.deb")
    assert "libdw1" in run(["dpkg-deb", "--field", package, "Depends"], tmp_path).check().out
    run(["dpkg-deb", "--extract", package, "root"], tmp_path).check()
    check_tree(tmp_path / "root/usr", tmp_path)


def test_decoders_for_other_processors_are_not_linked(tmp_path):
    """Their tables would have to be relocated at every start."""
    symbols = run(["nm", TRACER], tmp_path).check().out.split()
    assert "cs_open" in symbols
    assert [name for name in symbols if name.endswith("_getInstruction")
            and not name.startswith(("X86", "ARM", "Thumb"))] == []


def describe_libraries(sysroot):
    folder = sysroot / "usr/lib/pkgconfig"
    folder.mkdir(parents=True)
    for name in ("libdw libelf capstone re2 libzstd liblzma libxxhash ncursesw zlib fmt "
                 "libtracefs libtraceevent libevent_extra libevent_core").split():
        (folder / f"{name}.pc").write_text(
            f"Name: {name}\nDescription: -\nVersion: 1\nCflags: -I/opt/{name}\n"
            f"Libs: -ltheir-{name}\nLibs.private: -lbehind-{name}\n")


def test_libraries_come_from_the_sysroot(tmp_path):
    describe_libraries(tmp_path)
    plan = make(f"BUILD={tmp_path}", f"SYSROOT={tmp_path}", "CROSS_COMPILE=arm-linux-gnueabihf-", "STATIC=1",
                "--dry-run").out
    assert f"-isystem {tmp_path}/opt/capstone " in plan and "-lbehind-re2" in plan


def test_missing_library_is_named(tmp_path):
    result = run(["make", f"BUILD={tmp_path}", "RUNTIMES="], ROOT,
                 {"MAKEFLAGS": "", "PKG_CONFIG_LIBDIR": str(tmp_path)})
    assert "capstone" in result.err and "scripts/install-packages build" in result.err
    assert not any(tmp_path.rglob("*.o"))


def test_variables_as_yocto_passes_them(tmp_path):
    """The tool's commands are only read, since running them takes minutes. The runtime is built."""
    compiler = "arm-linux-gnueabihf-g++ -mthumb -mfpu=neon -mfloat-abi=hard -mcpu=cortex-a7 " \
        "-fstack-protector-strong -O2 -D_FORTIFY_SOURCE=2 -D_TIME_BITS=64 -D_FILE_OFFSET_BITS=64 " \
        f"--sysroot={tmp_path}"
    describe_libraries(tmp_path)
    env = {"CXX": compiler, "CPPFLAGS": "-DMINE", "CXXFLAGS": "-Os -pipe", "LDFLAGS": "-Wl,--hash-style=gnu",
           "PKG_CONFIG_SYSROOT_DIR": str(tmp_path), "PKG_CONFIG_LIBDIR": f"{tmp_path}/usr/lib/pkgconfig"}
    words = [f"BUILD={tmp_path}", "RUNTIMES=arm", "RELAYS=", "WERROR=1"]
    commands = make(*words, "--dry-run", "V=1", env=env).out.splitlines()
    compiling = [line for line in commands if " -c " in line]
    [linking] = [line for line in commands if f"-o {tmp_path}/tracer " in line]
    assert compiling and all(compiler in line and "-DMINE -Os -pipe" in line for line in compiling)
    assert compiler in linking and env["LDFLAGS"] in linking and " -static " not in linking
    assert all(f"-isystem {tmp_path}/opt/capstone " in line for line in compiling)
    assert "-ltheir-re2" in linking and "-lre2" not in linking
    assert not any("cross-libraries" in line for line in commands)
    make(*words, "runtimes", env=env)
    run([ROOT / "scripts/check-runtime-imports"], ROOT, {"TRACER_BUILD": str(tmp_path)}).check()


def test_download_is_repeated_only_if_cut_short_or_damaged(tmp_path):
    def fill(download):
        script = f"""set -e; . scripts/cached.sh
            download() {{ cd "$cache"; {download}; }}
            is_whole() {{ [ -s "$cache/file" ]; }}
            fill_once thing download is_whole"""
        run(["bash", "-c", script], ROOT, {"XDG_CACHE_HOME": str(tmp_path)})
        return {path.name: path.read_text() for path in (tmp_path / "thing").glob("file*")}

    assert fill("echo half >file; echo half >file.part; false") == {"file": "half\n", "file.part": "half\n"}
    assert fill("echo first >file") == {"file": "first\n"}
    assert fill("echo second >file") == {"file": "first\n"}
    (tmp_path / "thing/file").write_text("")
    assert fill("echo third >file") == {"file": "third\n"}


def test_runtime_from_another_abi_is_refused(tmp_path):
    """Any edit of a header counts."""
    other = tmp_path / "source"
    for folder in "abi", "arch", "libmcount", "packaging":
        shutil.copytree(ROOT / folder, other / folder)
    for name in "Makefile", "tests/tests.mk", "recorder/relay/relay.mk":
        (other / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, other / name)
    with (other / "abi/ring.h").open("a") as header:
        header.write("// An edit.\n")
    run(["make", "build/lib/tracer/x86_64/libmcount.so"], other, {"MAKEFLAGS": ""}).check()
    tracer = Tracer(tmp_path, Path(shutil.copy(TRACER, other / "build")))
    refused = tracer.run("record", tracer.build("core/dummy.c"))
    assert refused.status == 125 and "libmcount.so is from another version of tracer" in refused.err

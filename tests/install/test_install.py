"""mprof as a user gets it: from the package, or built from a clone. Both run outside the checkout."""

import os
import re
import shutil

import pytest
from harness import PROGRAMS, ROOT, need


def do_the_main_job(box, prefix):
    env = {"PATH": f"{prefix}/bin:/usr/bin:/bin"}
    shutil.copy(PROGRAMS / "chain.c", box.dir)
    shutil.copy(PROGRAMS / "burn.h", box.dir)
    assert box.shell("command -v mprof", env=env).stdout == f"{prefix}/bin/mprof\n"
    report = box.shell("gcc -O2 -g chain.c -o prog; mprof record ./prog; mprof report", env=env).stdout
    assert next(line for line in report.splitlines() if not re.search(r"^#|\[unsampled\]", line)).endswith(" hot")
    assert "main;outer;middle;hot " in box.shell("mprof export", env=env).stdout
    assert "addEventListener" in box.shell("mprof export --format svg", env=env).stdout


def files_under(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def package(shared_box):
    need("dpkg-deb")
    version = shared_box.mprof("--version").stdout.split()[1]
    (path,) = ROOT.glob(f"build/mprof_{version}_*.deb")
    return path


def test_the_package_does_the_main_job(box, package):
    box.run("dpkg-deb", "-x", package, "root")
    do_the_main_job(box, box / "root/usr")


def test_the_package_has_the_manual_and_belongs_to_root(box, package):
    listing = box.run("dpkg-deb", "-c", package).stdout
    assert {tuple(line.split()[:2]) for line in listing.splitlines()} == {
        (mode, "root/root") for mode in ("drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--")}
    for page in (ROOT / "Documentation").glob("*.scd"):
        assert f"./usr/share/man/man{page.stem[-1]}/{page.stem}.gz\n" in listing
    assert "./usr/share/bash-completion/completions/mprof\n" in listing
    need("man")
    box.run("dpkg-deb", "-x", package, "root")
    assert "--fail-over" in box.run("man", "-M", box / "root/usr/share/man", "mprof-diff").stdout


def test_the_package_depends_on_every_library_it_uses(box, package):
    depends = re.findall(r"(?:^|, )([^ ,\n]+)", box.run("dpkg-deb", "-f", package, "Depends").stdout)
    provided = {os.path.basename(line) for line in box.run("dpkg", "-L", *depends).stdout.splitlines()}
    linked = re.findall(r"NEEDED.*\[(.*)\]", box.run("readelf", "-d", box.binary).stdout)
    assert "libdw.so.1" in linked and set(linked) <= provided
    named = set(re.findall(rb"\0(lib[a-z0-9]+\.so\.)(?:\d+|%d)(?=\0)", box.binary.read_bytes()))
    assert b"libcapstone.so." in named
    for stem in named - {b"libgcc_s.so."}:
        assert any(name.startswith(stem.decode()) for name in provided), stem


def test_a_clone_builds_installs_runs_and_uninstalls(box):
    """With the other compiler, and the flags that a distribution would pass."""
    need("git", "clang")
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    (box.home / ".gitconfig").write_text("[safe]\ndirectory = *\n")
    box.run("git", "clone", "-q", ROOT.as_uri(), "clone")
    flags = {"CC": "clang", "WERROR": "1", "CFLAGS": "-O0 -frecord-gcc-switches", "LDFLAGS": "-Wl,-z,now"}
    stage = box / "staged here"
    where = [f"DESTDIR={stage}", "PREFIX=/opt/mprof"]
    box.run("make", "-C", "clone", f"-j{len(os.sched_getaffinity(0))}", "all", "install", *where, env=flags)
    assert not box.run("git", "-C", "clone", "status", "--porcelain").stdout
    described = box.run("readelf", "-d", "-p", ".GCC.command.line", stage / "opt/mprof/bin/mprof").stdout
    assert "NOW" in described and "-O0" in described

    shutil.copytree(stage / "opt/mprof", box / "prefix")
    (stage / "opt/mprof/bin/other").touch()
    box.run("make", "-C", "clone", "uninstall", *where)
    assert files_under(stage) == {"opt/mprof/bin/other"}
    assert not (stage / "opt/mprof/share/doc/mprof").exists()

    shutil.rmtree(box / "clone")
    do_the_main_job(box, box / "prefix")


@pytest.mark.parametrize("words, expected", [
    ("rec", "record"),
    ("help di", "diff"),
    ("diff --fa", "--fail-over"),
    ("diff old --j", "--json"),
    ("report --buildid-d", "--buildid-dir"),
    ("report -s dso,sy", "dso,sym"),
    ("report --sort = srcl", "srcline"),
    ("export --format =", "folded svg pprof"),
    ("export --format = svg --ba", "--base"),
    ("report --symfs ho", "home"),
    ("report -i per", ""),
    ("record -e page-f", "page-faults"),
    ("record -F 99 mpro", "mprof"),
    ("record -- mpro", "mprof"),
    ("record ls --he", ""),
    ("record -- ls --he", ""),
    ("nonsense --he", ""),
])
def test_completion(shared_box, package, words, expected):
    """`words` are as bash splits them. Where nothing is offered, it falls back to file names."""
    script = "root/usr/share/bash-completion/completions/mprof"
    if not (shared_box / script).exists():
        shared_box.run("dpkg-deb", "-x", package, "root")
    done = shared_box.run("bash", "-c", f"""source {script}
        complete -p mprof | grep -q -e '-F _mprof' || exit
        COMP_WORDS=(mprof {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _mprof; echo "${{COMPREPLY[*]}}" """, env={"PATH": f"{shared_box.binary.parent}:/bin"})
    assert (set(done.stdout.split()), done.stderr) == (set(expected.split()), "")


@pytest.mark.parametrize("version, installed, stops", [
    ("3.2.1-1", False, True), ("3.2.1-1", True, True), ("(none)", False, True), ("4.0.0-1", False, False)])
def test_setup_stops_early_without_zydis_4(box, version, installed, stops):
    need("dpkg")
    (box / "bin").mkdir()
    for name, script in {
        "apt-cache": f"echo '  Candidate: {version}'",
        "apt-get": 'echo "$1" >>apt.log',
        "dpkg-query": "echo installed" if installed else "exit 1",
        "sudo": 'exec "$@"',
    }.items():
        (box / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (box / "bin" / name).chmod(0o755)
    (box / "apt.log").touch()
    said = box.run(ROOT / "tests/setup", "build", env={"PATH": f"{box / 'bin'}:/usr/bin:/bin"}, status=int(stops)).stderr
    assert ("needs Zydis 4" in said and "make setup bundle" in said) == stops
    assert ("install" in (box / "apt.log").read_text()) != stops


def test_the_top_level_is_fixed():
    tops = {"Makefile", "README.md", "Documentation", "arch", "cmd", "tests", "ui", "util", "build", "mprof"}
    assert {path.name for path in ROOT.glob("[!.]*") if not path.name.startswith("perf.data")} <= tops

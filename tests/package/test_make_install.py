"""`make install` and `make uninstall`."""

import hashlib
import os
import shlex
import shutil
import subprocess

import pytest

from harness import paths


def make(*arguments):
    return subprocess.run(["make", "-sC", paths.ROOT, *arguments], capture_output=True, text=True, check=False)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_symlink() or path.is_file()}


def copy_into(machine, source, target, names=(".",), user="root"):
    archive = subprocess.check_output(["tar", "-cC", source, *names])
    machine.run(f"mkdir -p '{target}'; tar -xC '{target}'", user, archive)


def test_each_kind_of_file_is_installed_and_the_image_is_the_one_that_was_built(built):
    assert files_in(built.stage) == {f"usr/local/{name}" for name in files_in(built.prefix)}
    assert files_in(built.prefix) >= {
        "include/cloister.h",
        "share/cloister/wit/docs/docs.wit",
        "share/cloister/templates/rust/src/lib.rs",
        "share/cloister/gramine/cloister.manifest.template",
        "share/doc/cloister/docs/install.md",
        *(f"share/doc/cloister/examples/{name}" for name in files_in(paths.ROOT / "packaging/haproxy")),
    }
    image = built.prefix / "libexec/cloister/cloister-enclave"
    assert hashlib.sha256(image.read_bytes()).hexdigest() == built.image_sha256


def test_all_may_read_it_whatever_the_umask_and_nothing_names_the_stage_or_the_clone(built):
    for path in built.stage.rglob("*"):
        assert path.stat().st_mode & 0o777 in (0o644, 0o755), path
        assert path.is_dir() or os.fsencode(built.stage.parent) not in path.read_bytes(), path


def test_pkg_config_gives_a_prefix_with_spaces_as_one_word(built):
    command = ["pkg-config", f"--with-path={built.prefix}/lib/pkgconfig", "--cflags", "--libs", "cloister"]
    flags = shlex.split(subprocess.check_output(command, text=True))
    assert flags == [f"-I{built.prefix}/include", f"-L{built.prefix}/lib", "-lcloister"]


def test_root_installs_a_users_build_as_it_is_and_starts_the_service_by_the_manual(machine):
    tracked = subprocess.check_output(["git", "-C", paths.ROOT, "ls-tree", "--name-only", "HEAD"], text=True).split()
    copy_into(machine, paths.ROOT, "checkout", [*tracked, "build/bin", "build/lib", "build/share"], "ada")
    machine.run("make -C ~ada/checkout install")
    assert machine.run("find ~ada/checkout -user root; rm -r ~ada/checkout") == ""
    assert "/usr/local/lib/libcloister.so.0" in machine.run("ldconfig -p")
    manual = (paths.ROOT / "docs/install.md").read_text().splitlines()
    [commands] = [line for line in manual if line.startswith("sudo systemd-sysusers")]
    machine.run(commands.replace("sudo ", ""))
    assert "counter" in machine.run("cloister deploy /home/ada/counter.wasm --data /var/lib/cloister")
    assert machine.run("man -w cloister", "ada").startswith("/usr/local/")


def test_the_unit_names_a_prefix_with_spaces_and_a_percent_sign(built, machine):
    copy_into(machine, built.prefix, built.prefix)
    machine.run(f"cp '{built.prefix}/lib/systemd/system/cloister.service' /etc/systemd/system")
    assert f"path={built.prefix}/bin/cloister ;" in machine.service("ExecStart")
    assert f"--config {built.prefix}/etc/cloister/cloister.conf ;" in machine.service("ExecStart")


def test_a_user_who_is_not_root_serves_from_a_copy_in_their_home(built, machine):
    copy_into(machine, built.prefix, "/home/ada/my tools")
    cloister = "my\\ tools/bin/cloister"
    with machine.start(f"{cloister} serve", "ada") as server:
        try:
            assert server.stdout.readline().startswith("listening on")
            machine.run(f"{cloister} deploy counter.wasm", "ada")
            assert machine.run(f"""{cloister} call counter visit '{{"page":"a"}}'""", "ada") == '{"ok":1}'
        finally:
            server.kill()


def test_uninstall_removes_all_of_ours_and_nothing_else(built, tmp_path):
    stage = shutil.copytree(built.stage, tmp_path / "a stage", symlinks=True)
    (stage / "usr/local/bin/other").touch()
    assert make("uninstall", f"DESTDIR={stage}").returncode == 0
    assert files_in(stage) == {"usr/local/bin/other"}
    assert not list(stage.rglob("*cloister*"))


def test_a_data_folder_under_the_prefix_is_left_alone_while_an_old_versions_pages_go(tmp_path):
    data, stale = tmp_path / "share/cloister/store.db", tmp_path / "share/doc/cloister/docs/gone.md"
    for path in (data, stale):
        path.parent.mkdir(parents=True)
        path.touch()
    for target in ("install", "uninstall"):
        assert make(target, f"PREFIX={tmp_path}").returncode == 0
        assert (data.exists(), stale.exists()) == (True, False)


def test_changed_settings_outlive_installing_and_uninstalling(tmp_path):
    settings = tmp_path / "etc/cloister/cloister.conf"
    settings.parent.mkdir(parents=True)
    settings.write_text("memory = 1G\n")
    for target in ("install", "uninstall"):
        done = make(target, "PREFIX=/usr", f"DESTDIR={tmp_path}")
        assert done.returncode == 0
        assert f"keeping {settings}" in done.stderr
        assert settings.read_text() == "memory = 1G\n"


@pytest.mark.parametrize(("prefix", "complaint"), [("here", "not an absolute path"), ('/a"b', "cannot name")])
def test_a_prefix_that_cannot_work_is_refused_before_anything_is_written(tmp_path, prefix, complaint):
    done = make("install", f"PREFIX={prefix}", f"DESTDIR={tmp_path}")
    assert done.returncode != 0
    assert complaint in done.stderr
    assert not list(tmp_path.iterdir())

"""The man pages and the completions that the build makes, against what --help prints."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time

import pytest

from harness import paths
from harness.polling import PATIENCE_S

SHARE = paths.PRODUCT / "share"
PAGES = ["cloister.1", "cloister.conf.5"]
# Each shell, and what makes it load completions from the folders that `make install` fills.
SHELLS = {
    "bash": (["bash", "--norc"], ". /usr/share/bash-completion/bash_completion"),
    "zsh": (["zsh", "-f"], "bindkey -e; fpath+=$XDG_DATA_HOME/zsh/site-functions; autoload compinit; compinit -u"),
    "fish": (["fish"], "set fish_autosuggestion_enabled 0"),
}


def help_of(command=""):
    return subprocess.check_output([paths.CLOISTER, *command.split(), "--help"], text=True)


@pytest.fixture(scope="module")
def options():
    """Each command's options."""
    commands = re.findall(r"^  ([a-z-]+(?: [a-z-]+)?) ", help_of(), re.MULTILINE)
    found = {name: re.findall(r"^  (?:-\w, )?(--[\w-]+)", help_of(name), re.MULTILINE) for name in commands}
    assert "--listen" in found["serve"]
    assert "--ignore-case" in found["docs search"]
    return found


def render(page, width=1000):
    environment = os.environ | {"MANWIDTH": str(width), "LC_ALL": "C.UTF-8"}
    command = ["man", "--warnings=w", "--local-file", SHARE / page]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


@pytest.mark.parametrize("page", PAGES)
def test_a_page_renders_without_a_warning_and_has_a_line_for_whatis(page):
    assert render(page, 80).stderr == ""
    assert f'"{page[:-2]} - ' in subprocess.check_output(["lexgrog", SHARE / page], text=True)


def test_the_page_has_each_command_with_its_options_and_an_example_that_can_be_pasted(options):
    commands, _, rest = render("cloister.1").stdout.partition("\nCLIENT OPTIONS\n")
    shared = rest.partition("\nEXIT STATUS\n")[0]
    sections = re.split(r"^   cloister ", commands, flags=re.MULTILINE)[1:]
    for section, (command, names) in zip(sections, options.items(), strict=True):
        assert section.startswith(command)
        text = section + (shared if "Takes the client options" in section else "")
        assert sorted(re.findall(r"^ {7}(?:-\w, )?(--[\w-]+)", text, re.MULTILINE)) == sorted(names)
        assert help_of(command).partition("Example:\n")[2].splitlines()[0].strip() in section


def test_the_page_of_settings_has_each_option_of_serve(options):
    text = render("cloister.conf.5").stdout.partition("\nSETTINGS\n")[2].partition("\nEXAMPLES\n")[0]
    names = {f"--{name}" for name in re.findall(r"^ {7}([\w-]+) = ", text, re.MULTILINE)}
    assert names == set(options["serve"]) - {"--config", "--json"}


class Terminal:
    def __init__(self, fd):
        self.fd = fd

    def enter(self, keys):
        """Types a line that prints <WORD> for each of its words and then !, and returns the words."""
        os.write(self.fd, keys.encode() + b"\r")
        seen, deadline = b"", time.monotonic() + PATIENCE_S
        while not (printed := re.search(rb"((?:<[^<>%]*>)+)<!>", seen)):
            assert select.select([self.fd], [], [], max(0, deadline - time.monotonic()))[0], seen
            seen += os.read(self.fd, 65536)
        # Keys that came before the next prompt would go to the terminal's own editor.
        while termios.tcgetattr(self.fd)[3] & termios.ICANON:
            assert time.monotonic() < deadline, seen
            if select.select([self.fd], [], [], 0.005)[0]:
                os.read(self.fd, 65536)
        return re.findall("<(.*?)>", printed[1].decode())

    def complete(self, keys):
        """The words after `cloister`, once these keys and their tabs have been typed."""
        words = self.enter(f"cloister {keys}\x05 '!'\x01printf '<%s>' ")[1:]
        return [part for word in words for part in word.rstrip("/").split("=") if part]


@pytest.fixture(scope="module", params=SHELLS)
def shell(request, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    subprocess.run([paths.ROOT / "scripts/install"], env=os.environ | {"DESTDIR": home, "PREFIX": "/usr"}, check=True)
    (home / "work/my folder").mkdir(parents=True)
    (home / "work/my app.wasm").touch()
    command, set_up = SHELLS[request.param]
    environment = {"HOME": home, "PATH": f"{home}/usr/bin:/usr/bin:/bin", "TERM": "xterm", "LANG": "C.UTF-8"}
    environment["XDG_DATA_HOME"] = environment["XDG_DATA_DIRS"] = home / "usr/share"
    # Otherwise fish starts to read every man page of the machine.
    (home / "usr/share/fish/generated_completions").mkdir()
    ours, theirs = pty.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", 50, 2000, 0, 0))
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    with subprocess.Popen(["setsid", "--ctty", *command], cwd=home / "work", env=environment, **streams) as process:
        try:
            terminal = Terminal(ours)
            assert terminal.enter(f"{set_up}; printf '<%s>' ready '!'") == ["ready"]
            yield terminal
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("depl\t", ["deploy"]),
        ("--vers\t", ["--version"]),
        ("tena\tsusp\t", ["tenant", "suspend"]),
        ("--data x docs sear\t", ["--data", "x", "docs", "search"]),
        ("serve --platform gr\t", ["serve", "--platform", "gramine-direct"]),
        ("serve --platform=gr\t", ["serve", "--platform", "gramine-direct"]),
        ("new --lang py\t", ["new", "--lang", "python"]),
        ("serve --data my\t", ["serve", "--data", "my folder"]),
        ("serve --data=my\t", ["serve", "--data", "my folder"]),
        ("serve --ca-cert my\\ a\t", ["serve", "--ca-cert", "my app.wasm"]),
        ("deploy my\\ a\t", ["deploy", "my app.wasm"]),
        ("deploy --name x --private my\\ a\t", ["deploy", "--name", "x", "--private", "my app.wasm"]),
        ("docs put notes a my\\ a\t", ["docs", "put", "notes", "a", "my app.wasm"]),
        ("docs search -f my\\ a\t", ["docs", "search", "-f", "my app.wasm"]),
        ("deploy --name my\\ a\t", ["deploy", "--name", "my a"]),
        ("remove my\\ a\t", ["remove", "my a"]),
        ("apps --liste\t", ["apps", "--liste"]),
    ],
)
def test_a_tab_completes_what_fits_there_and_nothing_else(shell, keys, words):
    assert shell.complete(keys) == words


def test_each_command_completes_with_its_options(shell, options):
    for command, names in options.items():
        for name in names:
            if sum(other.startswith(name[:-1]) for other in [*names, "--help"]) == 1:
                assert shell.complete(f"{command} {name[:-1]}\t") == [*command.split(), name]

"""A real terminal to test in: a shell in tmux, on a socket in the sandbox."""

import re
import shlex

from harness import need, wait_until


class Terminal:
    def __init__(self, box, size=(80, 24)):
        need("tmux")
        self.box = box
        self.socket = box / f"tmux-{len(box.started)}"
        (box / "tmux.conf").write_text("set -g status off\nset -s escape-time 0\n")
        # In the foreground, so that it ends with the sandbox, and hangs up on what it runs.
        box.start("tmux", "-u", "-D", "-S", self.socket, "-f", box / "tmux.conf", env={"SHELL": "/bin/sh"})
        wait_until(self.socket.exists, "tmux")
        wait_until(lambda: not box.run("tmux", "-N", "-S", self.socket, "show", "-s", status=None).returncode, "tmux")
        self.tmux("new", "-d", "-x", size[0], "-y", size[1], "PS1='$ ' exec bash --norc --noediting +o history")
        self.sees(r"^\$")

    def tmux(self, *argv):
        return self.box.run("tmux", "-u", "-N", "-S", self.socket, *argv).stdout

    def run(self, *argv, env=""):
        """Starts mprof; when it ends, the shell says how."""
        command = shlex.join(map(str, argv))
        self.type(f"clear; TERM=tmux-256color {env} mprof {command}; echo status=$?\r")
        return self

    def type(self, text):
        self.tmux("send-keys", "-l", text)
        return self

    def press(self, *keys):
        self.tmux("send-keys", *keys)
        return self

    def mouse(self, x, y, button=0, until_x=None):
        """A click, a drag to `until_x`, or with button 64 or 65 a turn of the wheel.

        The press and the release arrive together, as a touchpad's tap does, or a click over ssh.
        """
        sgr = self.tmux("display", "-p", "#{mouse_sgr_flag}").strip() == "1"
        events = [(button, x, "M")] + ([] if button else [(0 if sgr else 3, until_x or x, "m")])
        return self.type("".join(
            f"\x1b[<{code};{column + 1};{y + 1}{end}" if sgr else f"\x1b[M{32 + code:c}{33 + column:c}{33 + y:c}"
            for code, column, end in events))

    def resize(self, width, height):
        """Waits until the program has been told, which tmux may put off."""
        self.tmux("resize-window", "-x", width, "-y", height)
        tty = self.tmux("display", "-p", "#{pane_tty}").strip()
        wait_until(lambda: self.box.run("stty", "-F", tty, "size").stdout == f"{height} {width}\n", "the new size")
        return self

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def selected(self):
        """The text that is in reverse video."""
        lines = re.findall(r"\x1b\[(?:\d;)*7m(.*)", self.screen("-e"))
        return re.sub(r"\x1b\[[\d;]*m", "", "\n".join(lines))

    def _await(self, read, patterns, without):
        def look():
            text = read()
            found = [re.search(pattern, text, re.M) for pattern in patterns]
            return all(found) and not (without and re.search(without, text, re.M)) and (found or [True])[0]

        try:
            return wait_until(look, f"{patterns} without {without}")
        except AssertionError as error:
            raise AssertionError(f"{error}:\n{read()}\n{self.screen()}") from None

    def sees(self, *patterns, without=None):
        """Waits for the screen to match all of them, and gives the first match."""
        return self._await(self.screen, patterns, without)

    def sees_styled(self, *patterns):
        """The same, on the screen with its escape sequences."""
        return self._await(lambda: self.screen("-e"), patterns, None)

    def is_on(self, pattern):
        return self._await(self.selected, [pattern], None)

    def is_restored(self):
        return self.tmux("display", "-p", "#{alternate_on}#{mouse_any_flag}#{cursor_flag}").strip() == "001"

    def quit(self):
        self.press("q").sees("status=0")
        assert self.is_restored()

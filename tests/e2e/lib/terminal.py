"""A real terminal for tests: a shell in tmux, on a machine of the `host` or `cluster` fixture."""

import shlex
import subprocess
import time

from machines import PATIENCE, wait_for

PROMPT = "ready>"


class Terminal:
    """The tmux server has a socket of its own, and ends with the machine."""

    def __init__(self, machine, width=80, height=24, host="n1"):
        self.socket = machine.work / f"tmux{len(machine.jobs)}"
        settings = machine.work / "tmux.conf"
        settings.write_text("set -g status off\nset -g escape-time 0\n"
                            "set -g default-terminal tmux-256color\n")
        self.server = machine.start("tmux", "-u", "-S", self.socket, "-f", settings, "-D",
                                    host=host, SHELL="/bin/sh")
        wait_for(lambda: self.tmux("list-sessions", check=False) is not None, "tmux to start")
        self.tmux("new-session", "-d", "-x", width, "-y", height, "-c", machine.work, "env",
                  f"PATH={machine.env['PATH']}", f"PS1={PROMPT} ", "HISTFILE=", "INPUTRC=/dev/null",
                  "bash", "--norc", "--noprofile")
        self.until(PROMPT)

    def tmux(self, *arguments, check=True):
        done = subprocess.run(["tmux", "-u", "-N", "-S", self.socket, *map(str, arguments)],
                              capture_output=True, encoding="utf-8", errors="replace")
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout if done.returncode == 0 else None

    def press(self, *keys):
        """Keys as tmux names them: j, Down, Enter, C-c."""
        self.tmux("send-keys", "--", *keys)
        return self

    def type(self, text):
        self.tmux("send-keys", "-H", *(f"{byte:x}" for byte in text.encode()))
        return self

    def enter(self, line):
        return self.type(line + "\r")

    def run(self, *command, **env):
        """Types a command at the shell, which prints `status N` after it."""
        words = [f"{name}={shlex.quote(str(value))}" for name, value in env.items()]
        return self.enter(" ".join([*words, shlex.join(map(str, command))]) + '; echo "status $?"')

    def mouse(self, column, row, button=0):
        """Clicks a button, counting from 0 at the top left. The wheel is 64 (up) and 65."""
        if self.state("mouse_sgr_flag") == "1":
            down, up = (f"\x1b[<{button};{column + 1};{row + 1}{end}" for end in "Mm")
        else:
            down, up = (f"\x1b[M{32 + code:c}{33 + column:c}{33 + row:c}" for code in (button, 3))
        return self.type(down if button >= 64 else down + up)

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)
        return self

    def state(self, variable):
        """A variable of tmux's formats, such as alternate_on or cursor_flag."""
        return self.tmux("display-message", "-p", f"#{{{variable}}}").strip()

    def screen(self, styled=False):
        """The text on the screen; if `styled`, with escape sequences for its colours."""
        return self.tmux("capture-pane", "-p", *["-e"] * styled)

    def wait(self, condition, what, styled=False):
        """Returns the first screen that meets the condition."""
        deadline = time.monotonic() + PATIENCE
        while not condition(screen := self.screen(styled)):
            assert time.monotonic() < deadline, f"gave up waiting for {what} on:\n{screen}"
            time.sleep(0.01)
        return screen

    def until(self, *texts, without=()):
        """Waits until the screen shows all of `texts` and none of `without`, and returns it."""
        return self.wait(lambda screen: all(text in screen for text in texts)
                         and not any(text in screen for text in without),
                         f"{texts} without {without}")

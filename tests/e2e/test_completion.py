"""The completion for bash, in a real one."""

from terminal import Terminal


def test_options_commands_and_files(host, prefix):
    (host.work / "report-of-mine").touch()
    terminal = Terminal(host, 120, 30)
    terminal.enter(f". {prefix}/share/bash-completion/completions/atpview")
    for typed, completed in [("atp-run --hang-t", "atp-run --hang-timeout="),
                             ("atp-run --profile mpiru", "atp-run --profile mpirun"),
                             ("atp-run mpirun report-", "atp-run mpirun report-of-mine"),
                             ("atp-dump --han", "atp-dump --hang"),
                             ("atpview report-", "atpview report-of-mine")]:
        terminal.press("C-u").type(typed).press("Tab").until(completed)

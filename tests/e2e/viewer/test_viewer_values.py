"""The values of variables in atpview, in a real terminal."""

from test_viewer import at, view, write_crash


def test_the_values_of_a_real_crash(host, build):
    host.run("atp-run", build("programs/values/kinds.c", "-O2", compiler="gcc"), status=139,
             ATP_MAX_ANALYSIS_TIME=600)
    terminal = view(host, size=(140, 40), hint="p values")
    at(terminal, "store_cell", "Values  cells = NULL", "weight = <optimized out>",
       without=["step = -42"])
    at(terminal.press("k"), "sweep", "step = -42", "index = 4670", without=["weight = <"])

    terminal.press("p").until("Values of rank 0", "weight = <optimized out>", "step = -42",
                              "range = <optimized out>", "hold_kinds  kinds.c:")
    terminal.press("End").until(r'hostile = "a\x1b[2J\"\n<b>"', "sizes = array[3] {4, 5, 6}")
    at(terminal.press("q"), "sweep", without=["Values of rank 0"])


def test_a_report_without_values_says_so(host):
    terminal = view(host, write_crash(host.work / "report.json"))
    terminal.press("p").until("This report has no values.")

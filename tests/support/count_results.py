"""Adds up JUnit files and prints the closing line of the test command."""

import sys
from collections import Counter
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    return "passed" if case.find("skipped") is None else "skipped"


def main(paths: list[str]) -> int:
    counts: Counter[str] = Counter()
    for path in paths:
        cases = list(ElementTree.parse(path).iter("testcase"))
        counts.update(map(outcome, cases))
        if not cases:
            print(f"{path} holds no test")
            counts["failed"] += 1
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    print(f"{counts['passed']} passed, {counts['failed']} failed{skipped}")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

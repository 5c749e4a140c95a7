"""Amends the JUnit file that pytest wrote: scores, the gate, its causes, and errors apart from failures."""

import os
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree as ET

from pytest_alicebench.records import Result
from pytest_alicebench.report.model import Report
from pytest_alicebench.report.verdicts import FinishedRun, RunTest
from pytest_alicebench.secrets import Secrets
from pytest_alicebench.text import printable


def run_properties(report: Report) -> Iterator[tuple[str, object]]:
    yield "complete", report.complete
    yield "cost_usd", report.cost_usd
    for score in report.scores:
        yield (
            f"score.{report.plan.solvers[score.solver].label}.{score.level}.{score.name}",
            round(score.score, 2),
        )


def add_properties(element: ET.Element, values: Iterator[tuple[str, object]]) -> None:
    if (properties := element.find("properties")) is None:
        element.insert(0, properties := ET.Element("properties"))
    for name, value in values:
        text = "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
        ET.SubElement(properties, "property", name=printable(f"alicebench.{name}"), value=printable(text))


def amend_case(testcase: ET.Element, result: Result, *, private: bool, properties: bool) -> None:
    if result.outcome == "error":
        for failure in testcase.findall("failure"):
            failure.tag = "error"
    if private:
        for child in testcase:
            child.text = None
            if child.tag in ("error", "failure"):
                child.set("message", result.reason or "private")
    if properties:
        shown = {"bench", "case", "solver", "seed", "outcome", "score", "cost_usd"}
        add_properties(testcase, iter(result.model_dump(include=shown).items()))


def blame(testcase: ET.Element, result: Result, check: str) -> None:
    """An item that made the gate fail is a failure after all."""
    for skipped in testcase.findall("skipped"):
        testcase.remove(skipped)
    if testcase.find("failure") is None:
        reason = printable(result.reason or f"scored {result.score:g} in {result.duration_s:g}s")
        failure = ET.SubElement(testcase, "failure", message=reason)
        failure.text = f"{reason}\n\nThis counts against the gate: {printable(check)}"


def add_test(suite: ET.Element, test: RunTest) -> None:
    testcase = ET.SubElement(suite, "testcase", classname="alicebench", name=printable(test.name), time="0")
    if test.status == "passed":
        element = ET.SubElement(testcase, "system-out")
    else:
        tag = "failure" if test.status == "failed" else "error"
        element = ET.SubElement(testcase, tag, message=printable(test.message))
    element.text = printable(test.text)


def amend(run: FinishedRun, secrets: Secrets) -> None:
    config, report = run.config, run.report
    path = config.invocation_params.dir / Path(os.path.expandvars(config.option.xmlpath)).expanduser()
    tree = ET.parse(path)
    [suite] = tree.iter("testsuite")
    results = {result.key: result for result in report.results}
    # A benchmark's name is unique in a run, so the last part of a node id is too.
    by_name = {node[node.index(f"{key.bench}[") :]: results[key] for key, node in run.nodes.items()}
    culprits = {key: c.name for c in (report.gate.checks if report.gate else ()) for key in c.culprits}
    # The usual schema, xunit2, has no place for properties on a test case.
    properties = run.settings.junit_case_properties
    if properties is None:
        properties = config.getini("junit_family") != "xunit2"
    for testcase in suite.findall("testcase"):
        if "name" not in testcase.attrib:  # What pytest leaves of an interrupted item.
            suite.remove(testcase)
        elif result := by_name.get(testcase.attrib["name"].removeprefix("test_")):
            amend_case(
                testcase, result, private=report.plan.benches[result.bench].private, properties=properties
            )
            if result.key in culprits and result.graded:
                blame(testcase, result, culprits[result.key])
            for problem in (*testcase.findall("failure"), *testcase.findall("error")):
                problem.text = f"{problem.text or ''}\n\nRerun: {printable(run.rerun([result.key]))}".lstrip()
    for test in run.tests():
        add_test(suite, test)
    add_properties(suite, run_properties(report))
    for attribute, tag in (
        ("tests", "."),
        ("failures", "failure"),
        ("errors", "error"),
        ("skipped", "skipped"),
    ):
        suite.set(attribute, str(sum(case.find(tag) is not None for case in suite.iter("testcase"))))
    for element in tree.iter():
        element.text, element.attrib = secrets.mask(element.text), secrets.mask(element.attrib)
    tree.write(path, encoding="utf-8", xml_declaration=True)

"""Tests rebuilt from a published evaluation: a statement's samples, and the test that a program failed."""

import ast
import json
import re

from pytest_alicebench.contests.payload import Example

SAMPLE = re.compile(r"Sample Input \d+\n\n(.+?)\n\nSample Output \d+\n\n(.+?)(?:\n\n|\Z)", re.DOTALL)
EXAMPLE = re.compile(r"(?m)^Input: (.+)\nOutput: (.+)")


def function_of(row):
    return re.findall(r"def (\w+)\(self", row["starter_code"])[-1] if row["starter_code"] else None


def samples(row):
    text = row["question_content"].replace("\r", "")
    if not row["starter_code"]:
        return [Example(input=f"{given.strip()}\n", output=wanted) for given, wanted in SAMPLE.findall(text)]
    found = []
    for given, wanted in EXAMPLE.findall(text):
        try:
            arguments = json.loads("[" + re.sub(r"\w+ ?= ?", "", given) + "]")
            found.append(call(arguments, json.loads(wanted)))
        except ValueError:  # A few statements write their values as prose.
            continue
    return found


def failed_test(row):
    """None unless it was published whole. A time-out says more of the machine than of the grader."""
    record = json.loads(row["metadata"][0])
    if "inputs" not in record or record["error_code"] == -3:
        return None
    given, wanted = record["inputs"], record["expected"]
    if "(truncated)" in given + wanted:
        return None
    if not row["starter_code"]:
        return Example(input=given, output=wanted)
    returns_text = row["starter_code"].rstrip().endswith("-> str:")
    return call(ast.literal_eval(given), wanted if returns_text else ast.literal_eval(wanted))


def call(arguments, value):
    return Example(input="\n".join(map(json.dumps, arguments)), output=json.dumps(value))

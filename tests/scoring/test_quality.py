from pytest_alicebench.scoring.quality import measure


def test_nothing_in_the_sources_switches_lint_off():
    source = "# ruff: noqa\n# ruff: disable[F401]\nimport os  # noqa: F401\nimport re  # ruff: ignore[F401]\n"
    settings = {
        "ruff.toml": "lint.select = []",
        "pyproject.toml": "[tool.ruff]\nexclude = ['*']",
        ".gitignore": "*",
    }
    assert measure({"venv/a.py": source, **settings}).findings == ("venv/a.py:3 F401", "venv/a.py:4 F401")


def test_complexity_is_that_of_the_worst_function():
    source = """
def plain(): ...

def outer(items):
    def inner(item):
        return 1 if item else 0
    for item in items:
        if item and inner(item):
            return [part for part in item if part]
"""
    assert measure({"a.py": source}).complexity == 6


def test_comments_and_layout_add_no_size():
    assert measure({"a.py": "# why\nx = (\n    1\n)\n"}).size == measure({"a.py": "x = 1"}).size > 0


def test_broken_code_is_a_finding_and_no_code_is_none():
    assert measure({"a.py": "def ("}).findings
    assert measure({"notes.txt": "def ("}) == ((), 0, 0, 0)


def test_code_that_is_too_deep_for_the_linter_is_no_fault_of_ours():
    assert measure({"a.py": "x = 1" + " + 1" * 50_000}).unparsed == 1

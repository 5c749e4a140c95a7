"""How each language's tests are switched on, run and counted."""

from typing import Literal, NamedTuple

Name = Literal["cpp", "go", "java", "javascript", "python", "rust"]


class Language(NamedTuple):
    command: str
    # Each match stands for as many passed tests as its group says, or for one if that is empty.
    passed: str
    # What to install. {libraries} is the folder that holds this language's offline dependencies.
    remedy: str
    # Where that folder appears in the sandbox.
    libraries: str | None = None
    # Removing this from the test files switches their tests on.
    disabled: str | None = None
    # The files that a solver may add.
    additions: str | None = None
    # Fills /tmp/cache with what every exercise would otherwise build for itself.
    warm_up: str | None = None


GO_TEST = "CGO_ENABLED=0 GOCACHE=/tmp/cache GOTOOLCHAIN=local GOPROXY=off go test -v ./..."
JUNIT = """set -e
system=$(ls /usr/share/java/junit-jupiter-*[a-z].jar /usr/share/java/junit-platform-*[a-z].jar \
    /usr/share/java/assertj-core.jar 2>/dev/null | tr '\\n' :)
export CLASSPATH="/tmp/classes:/jars/*:$system"
javac -J-Xmx1g -proc:none -nowarn -encoding UTF-8 -d /tmp/classes $(find src -name '*.java')
java -Xmx1g -ea org.junit.platform.console.ConsoleLauncher --scan-classpath /tmp/classes \
    --include-engine junit-jupiter --disable-banner --disable-ansi-colors --details summary
"""
CARGO = """mkdir -p ~/.cargo /tmp/crates
[ -d /crates ] && crates=/crates || crates=/tmp/crates
printf '[source.crates-io]\\nreplace-with = "here"\\n[source.here]\\ndirectory = "%s"\\n' $crates \
    > ~/.cargo/config.toml
cargo test --offline -- --include-ignored
"""

LANGUAGES: dict[str, Language] = {
    "cpp": Language(
        # One test starts a thousand threads, whose usual stacks of 8 MB would go over the memory limit.
        "ulimit -S -s 2048\n"
        "mkdir build && cd build && cmake -DEXERCISM_RUN_ALL_TESTS=1 .. >/dev/null && make",
        passed=r"All tests passed \(\d+ assertions? in (\d+) test",
        remedy="run `sudo apt install g++ cmake make libboost-date-time-dev`",
    ),
    "go": Language(
        GO_TEST,
        passed=r"--- PASS: Test\w* \(()",
        remedy="put Go 1.18 or later on PATH, as `sudo apt install golang-go` does",
        warm_up=f"echo 'module empty' > go.mod && echo 'package empty' > empty_test.go && {GO_TEST}",
    ),
    "java": Language(
        JUNIT,
        passed=r"\b(\d{1,9}) tests successful",
        remedy="put a JDK on PATH, and JUnit's console and the jars that build.gradle names in {libraries}",
        libraries="/jars",
        disabled=r"@Disabled\b(\([^)]*\))?",
        additions=r"src/main/java/\w+\.java",
    ),
    "javascript": Language(
        "node /node_modules/jest/bin/jest.js --runInBand",
        passed=r"(?m)^Tests: .*?(\d+) passed",
        remedy="put Node on PATH, run `npm install` in a copy of a JavaScript exercise, and move its "
        "node_modules to {libraries}",
        libraries="/node_modules",
        disabled=r"\bx(?=(test|it|describe)\()",
    ),
    "python": Language(
        "python -m pytest -p no:cacheprovider",
        passed=r"(?m)^=+ (\d+) passed",
        remedy="check the exercise",
    ),
    "rust": Language(
        CARGO,
        # The example may have unit and documentation tests of its own, which do not count.
        passed=r"(?s)Running tests/.*?test result: ok\. (\d+) passed",
        remedy="put cargo and cc on PATH, and the exercise's crates in {libraries} with `cargo vendor`",
        libraries="/crates",
        additions=r"src/\w+\.rs",
    ),
}

"""A model-written exercise, doubling a number, in each language. Its second test ships switched off."""

import json

RIGHT, WRONG = "2 * n", "2 + n"
CMAKE = """cmake_minimum_required(VERSION 3.10)
get_filename_component(name ${CMAKE_CURRENT_SOURCE_DIR} NAME)
project(${name} CXX)
add_executable(${name} ${name}_test.cpp)
target_compile_definitions(${name} PRIVATE ALL=${EXERCISM_RUN_ALL_TESTS})
target_link_libraries(${name} pthread)
add_custom_target(check ALL COMMAND ${name})
"""
# The solution's name and text, the test's name and text, and any other files.
SOURCES = {
    "python": (
        "twice.py",
        "def twice(n):\n    return BODY\n",
        "twice_test.py",
        "from twice import twice\ndef test_two(): assert twice(2) == 4\n"
        "def test_big(): assert twice(617) == 1234\n",
        {},
    ),
    "go": (
        "a.go",
        "package twice\nfunc Twice(n Amount) Amount { return BODY }\n",
        "a_test.go",
        'package twice\nimport "testing"\n'
        "func TestBig(t *testing.T) { if Twice(617) != wanted { t.Fail() } }\n",
        {
            "go.mod": "module twice\ngo 1.18\n",
            "common.go": "package twice\ntype Amount int\n",
            "cases_test.go": "package twice\nconst wanted = 1234\n",
        },
    ),
    "javascript": (
        "twice.js",
        "exports.twice = (n) => BODY;\n",
        "twice.spec.js",
        "const { twice } = require('./twice');\ntest('two', () => expect(twice(2)).toBe(4));\n"
        "xtest('big', () => expect(twice(617)).toBe(1234));\n",
        {"package.json": "{}"},
    ),
    "java": (
        "src/main/java/Twice.java",
        "class Twice { static int of(int n) { return BODY; } }\n",
        "src/test/java/TwiceTest.java",
        "import org.junit.jupiter.api.*;\nclass TwiceTest {\n"
        "@Test void two() { Assertions.assertEquals(4, Twice.of(2)); }\n"
        '@Disabled("later") @Test void big() { Assertions.assertEquals(1234, Twice.of(617)); }\n}\n',
        {},
    ),
    "rust": (
        "src/lib.rs",
        "pub fn twice(n: i32) -> i32 { BODY }\n",
        "tests/twice.rs",
        "#[test] fn two() { assert_eq!(twice::twice(2), 4); }\n"
        "#[test] #[ignore] fn big() { assert_eq!(twice::twice(617), 1234); }\n",
        {"Cargo.toml": '[package]\nname = "twice"\nversion = "1.0.0"\nedition = "2021"\n'},
    ),
    "cpp": (
        "twice.h",
        "inline int twice(int n) { return BODY; }\n",
        "twice_test.cpp",
        '#include <cstdio>\n#include <pthread.h>\n#include "twice.h"\nint main() {\n'
        "pthread_t thread;\nfor (int n = 0; n < 1000; n++)\n"
        "if (pthread_create(&thread, 0, [](void *same) { return same; }, 0)) return 2;\n"
        "if (twice(2) != 4 || (ALL && twice(617) != 1234)) return 1;\n"
        'std::puts("All tests passed (2 assertions in 2 test cases)");\n}\n',
        {"CMakeLists.txt": CMAKE},
    ),
}


def solution(language, body):
    return SOURCES[language][1].replace("BODY", body)


def whole(language, body):
    return f"{SOURCES[language][0]}\n```\n{solution(language, body)}```\n"


def add_exercise(project, language, slug="twice"):
    name, _, test, checks, others = SOURCES[language]
    example = f".meta/{name.rpartition('/')[2]}"
    editor = [other for other in others if other.endswith(".go")]
    declared = {"solution": [name], "test": [test], "example": [example], "editor": editor}
    files = others | {
        name: solution(language, "0 * n"),
        test: checks,
        example: solution(language, "n + n"),
        ".approaches/sum.md": "n + n",
        ".docs/instructions.md": "Double a number.",
        ".meta/config.json": json.dumps({"files": declared}),
    }
    for path, text in files.items():
        project.write(f"data/{language}/exercises/practice/{slug}/{path}", text)
    return project.path / "data" / language / "exercises" / "practice" / slug

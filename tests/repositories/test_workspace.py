import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pytest_alicebench.errors import NotRun
from pytest_alicebench.records import Attempt
from pytest_alicebench.repositories import patches, workspace
from pytest_alicebench.sandboxes import Environment
from tests.repositories.sample import files_of, snapshot

BASE = files_of(
    {
        "a.py": "a = 1\n",
        "b.py": "b = 1\n",
        "d.py": "d = 1\n",
        "docs/old.txt": b"caf\xe9\n",
        "windows.txt": "one\r\ntwo\r\n",
        "build/kept.txt": "tracked, though ignored\n",
        ".gitignore": "build/\n*.log",
    }
)
EDITS = "echo 'a = 2' > a.py; echo 'c = 1' > c.py"


def worked_on(fresh, script):
    sandbox = fresh()
    workspace.lay_out(sandbox, BASE)
    done = sandbox.run(f"set -e\n{script}")
    assert done.exit_code == 0, done.output
    return sandbox


def rebuilt(fresh, diff):
    sandbox = worked_on(fresh, "")
    patches.stage(sandbox, Attempt.model_validate_json(Attempt(diff=diff).model_dump_json()).diff)
    patches.check_out(sandbox, without=[])
    return sandbox


@pytest.mark.parametrize(
    "script",
    [
        r"""echo 'a = 2' > a.py; git commit -qam 'Change a'; echo 'b = 2' > b.py; git add b.py
            echo 'c = 1' > c.py; rm d.py; printf '\000\001\377' > three.bin""",
        r"printf 'th\351\n' >> docs/old.txt; printf 'one\r\nthree' > windows.txt; echo é > a.py",
        r"""chmod +x a.py; ln -s a.py link; : > empty; mv b.py 'b é.py'; echo x > ./-n
            echo x > "$(printf 'odd\n\351*')"; ln -sf /etc/passwd d.py""",
        "rm a.py; mkdir a.py; echo x > a.py/inner; rm -r docs; echo x > docs",
        "echo changed > build/kept.txt",
        "find . -mindepth 1 -delete",
        f"{EDITS}; rm -rf .git",
        f"{EDITS}; rm -rf .git; echo 'gitdir: /nowhere' > .git",
        f"{EDITS}; echo '*' > .gitignore; echo '*' > .git/info/exclude; git rm -q --cached a.py",
        f"""{EDITS}; git config diff.noprefix true; git config diff.external false
            echo '[broken' | tee -a .git/config > "$HOME/.gitconfig" """,
        rf"{EDITS}; echo '* text eol=crlf ident -diff' > .gitattributes; printf '$Id: 1 $\r\n' > windows.txt",
        "mkdir vendor; cd vendor; git init -q; echo x > inner.py",
    ],
    ids=[
        "committed, staged, new, deleted and binary",
        "encodings and line ends",
        "modes, links and odd names",
        "files and folders swapped",
        "tracked but ignored",
        "everything deleted",
        "history deleted",
        "history redirected",
        "everything ignored",
        "config spoiled",
        "attributes set",
        "nested repository",
    ],
)
def test_the_diff_rebuilds_the_workspace_in_a_fresh_sandbox(fresh, script):
    sandbox = worked_on(fresh, script)
    assert snapshot(rebuilt(fresh, workspace.capture(sandbox, BASE))) == snapshot(sandbox)


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(st.lists(st.sampled_from([b"\n", b"\r", b"\0", b"\xe9", b"diff --git a b", b"-- ", b"\\", b"\f"])))
def test_any_bytes_survive(fresh, pieces):
    sandbox = worked_on(fresh, EDITS)
    sandbox.write("b.py", b"".join(pieces))
    assert rebuilt(fresh, workspace.capture(sandbox, BASE)).read("b.py") == b"".join(pieces)


def test_text_stays_readable_beside_other_encodings(fresh):
    diff = workspace.capture(worked_on(fresh, f"{EDITS}; echo more >> docs/old.txt"), BASE)
    assert "-a = 1\n+a = 2\n" in diff
    assert diff.count("GIT binary patch") == 1


def test_caches_and_what_the_repository_ignores_stay_out(fresh):
    script = """python -c 'import a'; mkdir .pytest_cache; echo x | tee .pytest_cache/v run.log build/out
        ls __pycache__/*; : > .gitignore"""
    diff = workspace.capture(worked_on(fresh, script), BASE)
    assert [line for line in diff.splitlines() if line.startswith("diff ")] == [
        "diff --git a/.gitignore b/.gitignore"
    ]


def test_capturing_leaves_the_solvers_work_as_it_was(fresh):
    sandbox = worked_on(fresh, f"{EDITS}; git add c.py")
    assert workspace.capture(sandbox, BASE) == workspace.capture(sandbox, BASE)
    assert sandbox.run("git status --short").output == " M a.py\nA  c.py\n"


def test_unreadable_files_are_still_captured(fresh):
    assert "+a = 2" in workspace.capture(worked_on(fresh, f"{EDITS}; chmod 0 a.py docs"), BASE)


@pytest.mark.parametrize("missing", ["git", "xargs"])
def test_a_missing_tool_is_a_missing_prerequisite(fresh, missing):
    others = " ".join(f"/bin/{tool}" for tool in {"sh", "tar", "sed", "find", "xargs", "git"} - {missing})
    sandbox = fresh(Environment(env={"PATH": "/tmp/bin"}))
    sandbox.run(["/bin/sh", "-c", f"PATH=/usr/bin:/bin; mkdir /tmp/bin; cd /tmp/bin; ln -s {others} ."])
    with pytest.raises(NotRun, match=f"{missing}: not found.*install git"):
        workspace.lay_out(sandbox, BASE)


def test_an_enormous_diff_is_refused(fresh):
    with pytest.raises(workspace.Unreadable, match="over 10 MB"):
        workspace.capture(worked_on(fresh, "yes $(seq 300) | head -c 11000000 > big.txt"), BASE)

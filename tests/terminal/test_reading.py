import pytest

from pytest_alicebench.errors import BadInput
from pytest_alicebench.tasks.harbor import Options, read
from tests.terminal.harbor import STARTERS, ask_oracle, write_task

HARBOR = """
import json, sys
from harbor.models.task.task import Task
def seen(task):
    machine, config = task.config.environment, task.config
    phases = config.agent, config.verifier
    online = [(phase.network_mode or machine.network_mode) == "public" for phase in phases]
    valid = Task.is_valid_dir(task.paths.task_dir)
    return [valid, task.instruction, *(phase.timeout_sec for phase in phases), machine.memory_mb, online]
print(json.dumps([seen(Task(folder)) for folder in json.load(sys.stdin)]))
"""
SPELLINGS = [
    'version = "1.0"\nenvironment.memory = "2G"\nenvironment.storage = "10G"\nagent.timeout_sec = 900.0',
    'environment.memory = "1.5g"\nenvironment.allow_internet = false\nverifier.timeout_sec = 30',
    'environment.memory_mb = 512\nenvironment.network_mode = "no-network"\nverifier.network_mode = "public"',
    'environment.memory = "512M"\nagent.network_mode = "no-network"\nenvironment.gpus = 0\nartifacts = []',
    'schema_version = "1.1"\n[task]\nname = "some/task"\n[[task.authors]]\nname = "-"\n[environment]\n'
    "memory_mb = 8192\nallow_internet = true\nmcp_servers = []\n[verifier.env]\n[solution.env]",
]
INSTRUCTIONS = [
    "<!-- harbor-canary GUID 1 -->\n# BENCHMARK CANARY\n\n\nDo it.\n# canary stays\n",
    "# A title\nFeed the canary.\n",
    "\n\n  Indented.\n",
    "  # canary\n \nDo it.",
    "Do it.",
]


def only(folder):
    [task] = read(folder, Options())
    return task


def test_harbor_accepts_the_starters_and_reads_tasks_as_we_do(require, tmp_path):
    for number, (toml, instruction) in enumerate(zip(SPELLINGS, INSTRUCTIONS, strict=True)):
        folder = write_task(tmp_path / f"t{number}", toml=toml, dockerfile="FROM scratch\n")
        (folder / "instruction.md").write_text(instruction)
    tasks = [*read(STARTERS, Options()), *read(tmp_path, Options())]
    ours = [
        [
            *(True, task.case.prompt, task.time_limit_s, task.spec.verifier.timeout_sec),
            task.environment.limits.memory_mb,
            [task.spec.wants_network(phase) for phase in (task.spec.agent, task.spec.verifier)],
        ]
        for task in tasks
    ]
    assert len(tasks) == 15
    assert not any(any(task.spec.lacking(task.folder)) for task in tasks)
    assert ours == ask_oracle(require, HARBOR, [str(task.folder) for task in tasks])


@pytest.mark.parametrize(
    ("toml", "name"),
    [
        ("environment.gpus = 1", "environment.gpus"),
        ('environment.os = "windows"', 'environment.os = "windows"'),
        ('environment.mcp_servers = [{ name = "x" }]', "environment.mcp_servers"),
        ('agent.network_mode = "allowlist"', 'agent.network_mode = "allowlist"'),
        ('verifier.collect = [{ command = "x" }]', "verifier.collect"),
        ('verifier.environment_mode = "separate"', 'verifier.environment_mode = "separate"'),
        ("verifier.environment = {}", "verifier.environment"),
        ('steps = [{ name = "one" }]', "steps"),
        ("environment.not_invented_yet = true", "environment.not_invented_yet"),
    ],
)
def test_a_feature_that_we_lack_is_named(tmp_path, toml, name):
    task = only(write_task(tmp_path, toml=toml, image="image"))
    assert list(task.spec.lacking(task.folder)) == [name]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("task.toml", b"[agent\n", r"task.toml: invalid TOML.*line 1"),
        ("task.toml", b'environment.memory = "lots"', "'environment.memory' is wrong"),
        ("task.toml", b"agent.timeout_sec = -1", "'agent.timeout_sec' is wrong"),
        ("task.toml", b"", "Dockerfile: no such file"),
        ("instruction.md", b"caf\xe9", "instruction.md, line 1: this is not UTF-8"),
        ("tests/test.sh", None, "test.sh: no such file"),
    ],
)
def test_a_broken_task_gets_one_clear_message(tmp_path, name, content, message):
    file = write_task(tmp_path) / name
    file.unlink() if content is None else file.write_bytes(content)
    with pytest.raises(BadInput, match=message):
        only(tmp_path)


def test_a_task_cannot_link_to_this_machines_files(tmp_path):
    (tmp_path / "secret").write_text("hunter2")
    instruction = write_task(tmp_path / "task") / "instruction.md"
    instruction.unlink()
    instruction.symlink_to(tmp_path / "secret")
    with pytest.raises(BadInput, match="is a link"):
        only(tmp_path / "task")


def test_the_older_layout_is_refused_by_name(tmp_path):
    (tmp_path / "task.yaml").write_text("instruction: x")
    with pytest.raises(BadInput, match=r"task\.yaml"):
        only(tmp_path)


def test_the_digest_follows_the_tests_and_not_the_place(tmp_path):
    first, moved = (only(write_task(tmp_path / place / "task")) for place in "ab")
    assert first.digest == moved.digest != only(write_task(tmp_path / "c", verifier="true")).digest

import json

from tests.project import Run

HALF_RIGHT = "return 'a' + case.id[1:] if int(case.id[1:]) % 2 else 'no'"


def merge(project, shards, *arguments, out="whole"):
    done = project.alicebench("merge", *(str(shard.bundle) for shard in shards), f"--out={out}", *arguments)
    return Run(done.status, done.output, project.path / out)


def test_shards_merge_into_the_whole_run(project, monkeypatch):
    project.bench(cases=7, marks="@pytest.mark.seeds(2)")
    project.bench("secret", options='axis="code", private=True')
    agent = project.agent(HALF_RIGHT)
    shards = [project.pytest(agent, f"--alice-shard={n}/3", "-n", str(n - 1)) for n in (1, 2, 3)]
    whole, merged = project.pytest(agent), merge(project, reversed(shards))
    assert merged.status == 0
    assert sum(len(shard.results) for shard in shards) == 17
    assert merged.report["plan"]["items"] == whole.report["plan"]["items"]
    assert merged.outcomes == whole.outcomes
    assert (merged.score()["score"], merged.score()["ci95"]) == (
        whole.score()["score"],
        whole.score()["ci95"],
    )
    assert len(merged.members()["traces/quiz.jsonl"].splitlines()) == 14
    assert all("traces/secret.jsonl" in shard["withheld"] for shard in merged.report["plan"]["merged_from"])
    assert project.alicebench("verify", str(merged.bundle)).status == 0

    other = project.pytest(agent, "--alice-shard=3/3", "--alice-seeds=1")
    for given, message in [
        (shards[:2], "gap: add shard 3 of 3"),
        ([*shards, shards[0]], "overlap"),
        ([*shards[:2], other], "not of one run"),
        ([whole], "not a shard"),
    ]:
        refused = merge(project, given, out="refused")
        assert (refused.status, message in refused.output, refused.folder.exists()) == (4, True, False)
    monkeypatch.setenv("ALICEBENCH_HOME", str(project.path / "stranger"))
    assert "not trusted" in merge(project, shards, out="refused").output


def test_the_gate_is_decided_on_the_whole(project):
    project.bench(cases=12)
    baseline = project.pytest(project.agent("return 'a' + case.id[1:]"))
    gate = [project.agent(HALF_RIGHT), f"--alice-baseline={baseline.bundle}", "--alice-min-score=50"]
    shards = [project.pytest(*gate, f"--alice-shard={n}/2") for n in (1, 2)]
    assert [(shard.status, shard.report["gate"]) for shard in shards] == [(0, None)] * 2
    assert "--baseline" in merge(project, shards).output
    merged = merge(project, shards, f"--baseline={baseline.bundle}")
    assert merged.status == 1
    checks = json.loads(merged.members()["report.json"])["gate"]["checks"]
    assert {check["name"]: check["status"] for check in checks} == {
        "min score, overall": "passed",
        "baseline, quiz": "failed",
    }


def test_a_shard_beyond_the_last_case_passes_unless_nothing_was_selected(project):
    project.bench(cases=2)
    spare = ["--alice-shard=3/3", "--alice-solver=reference", "--alice-min-score=50"]
    assert [project.pytest(*spare, "-n", workers).status for workers in "01"] == [0, 0]
    assert project.pytest(*spare, "-k", "absent").status == 5


def test_a_bad_shard_is_refused(project):
    project.bench()
    assert "I from 1 to N" in project.pytest("--alice-shard=0/2").output

def test_selfcheck_and_regrade_set_aside_the_options_of_a_projects_own_runs(project):
    project.bench()
    agent = project.agent("print(case.id, file=open('calls', 'a'))\nreturn 'a2'")
    run = project.pytest(agent)
    options = f"{agent} --alice-price=0,0 --alice-min-score=90 -x --lf --junitxml=junit.xml -p no:xdist"
    project.write("pyproject.toml", f'[tool.pytest.ini_options]\naddopts = "{options}"')
    assert project.alicebench("selfcheck", ".").output == "quiz: 3 of 3 cases are valid"
    assert (
        project.alicebench("regrade", str(run.bundle)).output == "3 verdicts agree, 0 differ, 0 not checked"
    )
    assert len(project.lines("calls")) == 3
    assert not (project.path / "junit.xml").exists()

import os
import subprocess
import sys
from pathlib import Path

HOLD = """
from pytest_alicebench.sandboxes.leftovers import scratch
with scratch() as folder:
    open(f"{folder}/file", "w").close()
    print(folder, flush=True)
    input()
"""


def test_a_later_process_removes_the_folders_of_a_killed_one_and_no_others(tmp_path):
    def start():
        env, pipe = os.environ | {"TMPDIR": str(tmp_path)}, subprocess.PIPE
        process = subprocess.Popen([sys.executable, "-c", HOLD], stdin=pipe, stdout=pipe, text=True, env=env)
        return process, Path(process.stdout.readline().strip())

    (killed, lost), (living, held) = start(), start()
    with killed:
        killed.kill()
    elsewhere, users, link = (
        tmp_path / name for name in (f"alicebench-00000000-{killed.pid}.a", "alicebench-0.1", f"{lost.name}2")
    )
    elsewhere.mkdir()
    (users / "work").mkdir(parents=True)
    link.symlink_to(users)
    assert lost.exists()
    later, _ = start()
    later.communicate("\n")
    left = set(tmp_path.iterdir())
    living.communicate("\n")
    assert left == {held, elsewhere, users, link}
    assert (users / "work").exists()

"""A run's folder, and everything that the run has recorded in it."""

import hashlib
import re
import secrets
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pytest_alicebench import provenance
from pytest_alicebench.config import Settings
from pytest_alicebench.errors import BadInput
from pytest_alicebench.money.purse import Charge
from pytest_alicebench.plan import Plan
from pytest_alicebench.records import Attempt, Data, Key, Result, Trace, digest, grouped, total
from pytest_alicebench.run import journal, resume
from pytest_alicebench.run.journal import Place

COST_FIELDS = {"solver": "cost_usd", "judge": "judge_cost_usd"}


class RunFolder:
    def __init__(self, settings: Settings, plan: Plan) -> None:
        self.plan = plan
        # Read now, since the run's own files may make the tree dirty.
        self.git = provenance.git(settings.root)
        self.commit = self.earlier_commit = self.git and self.git.commit
        self.started = datetime.now(UTC)
        self.results: dict[Key, Result] = {}
        self.sandboxes: dict[str, Data] = {}
        self.charges: dict[Key, dict[str, Charge]] = defaultdict(dict)
        self.notes: list[str] = []
        # Attempts and traces can be large, so only their places in the journal are kept.
        self.attempt_places: dict[Key, dict[int, Place]] = defaultdict(dict)
        self.trace_places: dict[Key, Place] = {}
        resuming = "resume" in settings.flags
        fresh = settings.runs / f"{self.started:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
        self.path = settings.out or (resume.latest(settings, plan) if resuming else fresh)
        earlier = resume.first_plan(self.path) if resuming else None
        if earlier and any(map(plan.excuses, plan.items)) and resume.is_complete(self.path):
            raise BadInput(f"{self.path} is complete, and old replies pass no gate; use a new --alice-out")
        try:
            if not earlier:
                self._make(ignored=not settings.out)
            self.lock = FileLock(self.path / ".lock", blocking=False, thread_local=False)
            self.lock.acquire()
            self.journal = journal.Journal(self.path / journal.NAME)
        except Timeout:
            raise BadInput(f"another run is using {self.path}; wait for it to end") from None
        except OSError as error:
            raise BadInput(
                f"cannot write to {self.path} ({error.strerror}); choose another --alice-out"
            ) from None
        if earlier:
            self._reload(earlier)
        self.journal.append(
            "plan", format=journal.FORMAT, started=self.started, commit=self.commit, plan=plan, durable=True
        )

    def _make(self, *, ignored: bool) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        if any(self.path.iterdir()):
            raise BadInput(f"{self.path} is not empty; give --alice-out a new folder, or add --alice-resume")
        (self.path / journal.NAME).touch(exist_ok=False)
        if ignored:
            (self.path.parent.parent / ".gitignore").write_text("*\n")

    def _reload(self, earlier: Plan) -> None:
        damaged = 0
        for place, event in self.journal.events():
            try:
                earlier = self._recall(place, event) or earlier
            except (ValueError, KeyError, TypeError):
                damaged += 1
        # An agent that was down told us no version, and gave no answer that a new version could taint.
        answered = {key.solver for key in self.attempt_places}
        silent = {
            f"the version of {name}"
            for name, solver in earlier.solvers.items()
            if not (solver.version or name in answered)
        }
        changed = [name for name in resume.differences(earlier, self.plan) if name not in silent]
        unversioned = [s.name for s in earlier.solvers.values() if s.pace == "agent" and not s.version]
        if self.commit != self.earlier_commit and answered.intersection(unversioned):
            changed.append("the commit, which stands for the version of an agent that gives none")
        if changed:
            self.close()
            raise BadInput(
                f"cannot resume {self.path}: its plan has changed ({'; '.join(changed)}). Start a new run."
            )
        self.results = {key: result for key, result in self.results.items() if result.graded}
        self.trace_places = {key: self.trace_places[key] for key in self.results}
        self.notes.append(f"Resumed with {len(self.results)} of {len(self.plan.items)} items finished.")
        if damaged:
            self.notes.append(f"{damaged} damaged lines of the journal were passed over.")
        if (bundle := self.path / "bundle.tar.zst").exists():
            bundle.rename(self.path / f"bundle.{len(list(self.path.glob('bundle*.tar.zst')))}.tar.zst")

    def _recall(self, place: Place, event: Any) -> Plan | None:
        match event["event"]:
            case "plan":
                self.started = datetime.fromisoformat(event["started"])
                self.earlier_commit = event["commit"]
                return Plan.model_validate(event["plan"])
            case "attempt":
                Attempt.model_validate(event["attempt"])
                self.attempt_places[Key(*event["key"])][event["turn"]] = place
            case "result":
                result = Trace.model_validate(event["trace"]).result
                self.results[result.key], self.trace_places[result.key] = result, place
            case "charge":
                charge = Charge.model_validate(event["charge"])
                self.charges[charge.key][event["id"]] = charge
            case "sandbox":
                self.sandboxes[digest(event["description"])] = event["description"]
        return None

    def add_attempt(self, key: Key, turn: int, attempt: Attempt) -> None:
        paid = attempt.cost_usd != 0
        self.attempt_places[key][turn] = self.journal.append(
            "attempt", key=key, turn=turn, attempt=attempt, durable=paid
        )

    def attempts(self, key: Key) -> tuple[Attempt, ...]:
        places = self.attempt_places.get(key, {})
        turns = [turn for expected, turn in enumerate(sorted(places)) if turn == expected]
        return tuple(Attempt.model_validate(self.journal.event_at(places[turn])["attempt"]) for turn in turns)

    def add_charge(self, name: str, charge: Charge) -> None:
        self.charges[charge.key][name] = charge
        self.journal.append("charge", id=name, charge=charge)

    def all_charges(self) -> list[Charge]:
        return [charge for charges in list(self.charges.values()) for charge in list(charges.values())]

    def spent(self) -> float | None:
        return total(charge.cost for charge in self.all_charges() if charge.settled)

    def costed(self, result: Result) -> Result:
        """The result with all that its item has cost, earlier failed tries included."""
        by_role = grouped(list(self.charges.get(result.key, {}).values()), lambda charge: charge.role)
        costs = {COST_FIELDS[role]: total(c.reported for c in charges) for role, charges in by_role.items()}
        return result.but(**costs) if costs else result

    def add_trace(self, trace: Trace) -> None:
        result = self.costed(trace.result)
        self.trace_places[result.key] = self.journal.append("result", trace=trace.but(result=result))
        self.results[result.key] = result

    def add_sandbox(self, description: Data) -> None:
        if (name := digest(description)) not in self.sandboxes:
            self.sandboxes[name] = description
            self.journal.append("sandbox", description=description)

    def add_artifact(self, bench: str, name: str, data: bytes) -> str:
        """Store bytes under their hash, and return their path in the folder and the bundle."""
        suffix = re.sub(r"[^\w.]", "", Path(name).suffix, flags=re.ASCII)
        path = self.path / "artifacts" / bench / (hashlib.sha256(data).hexdigest() + suffix)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return path.relative_to(self.path).as_posix()

    def close(self) -> None:
        self.journal.close()
        self.lock.release()

"""CRUXEval's output prediction: what does this function return for this input?"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from pytest_alicebench.data.rows import Ids, read_rows
from pytest_alicebench.honesty.replies import literal
from pytest_alicebench.records import Attempt, Case, digest
from pytest_alicebench.sandboxes import Sandbox
from pytest_alicebench.tasks import Task

PROMPT = """What does the call on the last line return?

```python
{code}

f({input})
```

End with a line that starts with "ANSWER:" and gives the value as a Python literal."""


def is_literal(text: str) -> str:
    if not literal(text):
        raise ValueError("it must be a Python literal")
    return text


class Columns(BaseModel):
    id: str = Field(min_length=1)
    code: str
    input: str
    output: Annotated[str, AfterValidator(is_literal)]


class PredictionTask(Task):
    output: str

    def reference(self, sandbox: Sandbox | None) -> Attempt:
        return Attempt(text=self.output, form="completion")


def read(path: Path) -> Iterator[PredictionTask]:
    ids = Ids()
    for row in read_rows(path):
        columns = row.parse(Columns)
        yield PredictionTask(
            case=Case(id=ids.claim(columns.id, row), prompt=PROMPT.format(**columns.model_dump())),
            digest=digest(columns.model_dump()),
            output=columns.output,
        )

"""The site's templates. Every value is escaped, and a missing one is an error."""

import json

from jinja2 import Environment, PackageLoader, StrictUndefined

from pytest_alicebench.site.runs import bench_page
from pytest_alicebench.text import dollars

TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {
    "dollars": dollars,
    "bench_page": bench_page,
    "compact": lambda data: json.dumps(data, ensure_ascii=False),
}

"""docs/reference says what the docstrings say, of every public name."""

import re

import reference
from test_public_api import PINNED


def test_the_reference_is_current():
    stored = {page.name: page.read_text() for page in reference.FOLDER.iterdir()}
    made = reference.pages()
    stale = [name for name in stored | made if stored.get(name) != made.get(name)]
    assert not stale, "run `make reference`"


def test_every_pinned_name_is_in_the_reference():
    words = set(re.findall(r"\w+", " ".join(reference.pages().values())))
    pinned = {word for line in PINNED.read_text().splitlines() for word in re.findall(r"\w+", line.split("(")[0])}
    assert pinned - words == {"__init__"}

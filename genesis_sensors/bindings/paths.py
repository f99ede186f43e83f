"""Paths of bodies, and the patterns that choose among them."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.validation import brief
from ..errors import ArgumentError

_TOKEN = re.compile(r"/\*{2,}(?=/)|\*{2,}|\[!?[^\]]+\]|.", re.DOTALL)
_WILDCARDS = {"*": "[^/]*", "?": "[^/]", "(": "(?:", ")": ")", "|": "|"}


class Paths:
    """A body is numbered `environment * n_links + link`."""

    def __init__(self, link_paths: Sequence[str], n_envs: int) -> None:
        self.n_links, self.n_envs = len(link_paths), max(n_envs, 1)
        self._roots = [f"/envs/env_{env}" for env in range(n_envs)] or [""]
        self._tails = [re.sub("^/World(?=/)", "", path) for path in link_paths] if n_envs else list(link_paths)

    def of(self, body: int) -> str:
        env, link = divmod(body, self.n_links)
        return self._roots[env] + self._tails[link]

    def match(self, name: str, pattern: str) -> NDArray[np.bool_]:
        """(environments, links). A pattern that matches nothing raises."""
        paths = [root + tail for root in self._roots for tail in self._tails]
        if pattern in paths:  # a name may hold characters that a pattern would read as wildcards
            matches = [path == pattern for path in paths]
        else:
            matches = list(map(bool, map(_compile(name, pattern).fullmatch, paths)))
        if not any(matches):
            examples = ", ".join(paths[: min(self.n_links, 12)])
            raise ArgumentError(f"{name}: {pattern!r} matches no body. Paths here begin: {examples}")
        return np.array(matches).reshape(self.n_envs, self.n_links)


def patterns(name: str, given: Any) -> list[str]:
    listed = [given] if isinstance(given, str) else given
    if not isinstance(listed, list | tuple) or not all(isinstance(pattern, str) for pattern in listed):
        raise ArgumentError(f"{name}={brief(given)}: give a flat list of path patterns, such as ['/World/go2/*_foot'].")
    return list(listed)


def _compile(name: str, pattern: str) -> re.Pattern[str]:
    try:
        return re.compile("".join(map(_translate, _TOKEN.findall(pattern))))
    except re.error as error:
        raise ArgumentError(f"{name}: {pattern!r} is not a pattern: {error.msg}.") from None


def _translate(token: str) -> str:
    if token.startswith("/**"):
        return "(?:/.*)?"
    if token.startswith("**"):
        return ".*"
    if len(token) > 1:
        members = re.escape(token[1:-1].removeprefix("!")).replace("\\-", "-")
        return f"(?!/)[{'^' if token[1] == '!' else ''}{members}]"
    return _WILDCARDS.get(token, re.escape(token))

"""Runs every robot file in five other projects' wheels, unedited, and compares the MJCFs with MuJoCo.

It fails if under 90% of the MJCFs run, if one differs in a way that no warning explains, or if any file raises
something other than a GenesisException."""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence

from census_files import PACKAGES, robot_files, unpacked
from census_runs import CRASHED, DIVERGED, MJCF, OTHER, RAN, REFUSED, URDF, Result, run_file

import genesis_sensors as gs

LEAST_RUNNING = 0.9
_OUTCOMES = RAN, REFUSED, DIVERGED, CRASHED


def failures(results: Sequence[Result]) -> list[str]:
    mjcfs = [result for result in results if result.format == MJCF]
    n_running = sum(result.outcome == RAN for result in mjcfs)
    faults = {
        f"under {LEAST_RUNNING:.0%} of the MJCFs run": n_running < LEAST_RUNNING * len(mjcfs),
        "an MJCF differs silently": any(result.silent for result in mjcfs),
        "a file crashed": any(result.outcome == CRASHED for result in results),
    }
    return [fault for fault, holds in faults.items() if holds]


def remarks(result: Result, is_verbose: bool) -> Iterator[str]:
    if result.outcome == CRASHED or (result.outcome == DIVERGED and result.format != OTHER) or is_verbose:
        yield f"{result.outcome} {result.reason}".strip()
    silent = result.silent
    for kind, count in Counter(difference.kind for difference in silent).items():
        details = [difference.detail for difference in silent if difference.kind == kind]
        yield from (f"silent, {kind} ({count}): {detail}" for detail in details[: None if is_verbose else 1])


def print_table(by_package: dict[str, list[Result]]) -> None:
    print(_row("", "", "files", *_OUTCOMES, "agree", "warned", "silent"))
    everything = [result for results in by_package.values() for result in results]
    for format in (MJCF, URDF, OTHER):
        for package, results in [*(by_package.items() if format != OTHER else ()), ("all", everything)]:
            if chosen := [result for result in results if result.format == format]:
                outcomes = Counter(result.outcome for result in chosen)
                verdicts = _verdicts(chosen) if format == MJCF else ()
                print(_row(format, package, len(chosen), *(outcomes[outcome] for outcome in _OUTCOMES), *verdicts))


def print_causes(results: Sequence[Result]) -> None:
    for format in (MJCF, URDF):
        refused = (result for result in results if result.format == format and result.outcome == REFUSED)
        _print_counts(f"{format}s refused", Counter(result.reason for result in refused))
    _print_counts("MJCFs that differ with a warning", Counter(cause for each in results for cause in each.causes))
    _print_counts("Compared with MuJoCo", sum((Counter(result.checked) for result in results), Counter[str]()))
    if running := [result.outcome == RAN for result in results if result.format == MJCF]:
        print(f"\n{sum(running) / len(running):.1%} of the MJCFs run.")


def _verdicts(results: Sequence[Result]) -> list[int]:
    compared = [result for result in results if result.outcome in (RAN, DIVERGED)]
    counts = Counter("silent" if each.silent else "warned" if each.differences else "agree" for each in compared)
    return [counts["agree"], counts["warned"], counts["silent"]]


def _row(format: str, package: str, *cells: object) -> str:
    return f"{format:10}{package:19}" + "".join(f"{cell:>9}" for cell in cells)


def _print_counts(title: str, counts: Counter[str]) -> None:
    if counts:
        print(f"\n{title}:", *(f"{count:7} {name}" for name, count in counts.most_common()), sep="\n")


def run_package(package: str, match: str, is_verbose: bool) -> Iterator[Result]:
    folder = unpacked(package)
    for file in robot_files(folder):
        if match in (name := file.relative_to(folder).as_posix()):
            result = run_file(file)
            for remark in remarks(result, is_verbose):
                print(f"{name}: {remark}", flush=True)
            yield result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--package", choices=PACKAGES, action="append", help="only this one; may be repeated")
    parser.add_argument("--match", default="", help="only the files whose path in the wheel holds this text")
    parser.add_argument("--verbose", action="store_true", help="list every file, and every silent difference")
    args = parser.parse_args()

    start = time.perf_counter()
    gs.init(n_threads=1, seed=0, logging_level="warning")
    by_package = {name: list(run_package(name, args.match, args.verbose)) for name in args.package or PACKAGES}
    results = [result for results in by_package.values() for result in results]
    if not results:
        parser.error(f"no robot file has {args.match!r} in its path")
    print_table(by_package)
    print_causes(results)
    faults = failures(results)
    print(f"{'Failed' if faults else 'Passed'} in {time.perf_counter() - start:.0f} s", *faults, sep="; ")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()

"""Sets of integers, as sorted lists of half-open spans that do not touch."""

import bisect
from collections.abc import Iterable, Iterator

Span = tuple[int, int]


def merged(spans: Iterable[Span]) -> list[Span]:
    result: list[Span] = []
    for first, end in sorted(spans):
        if result and first <= result[-1][1]:
            result[-1] = result[-1][0], max(result[-1][1], end)
        elif first < end:
            result.append((first, end))
    return result


def within(spans: list[Span], span: Span) -> Iterator[Span]:
    """The parts of `span` that are in the set."""
    first, end = span
    index = bisect.bisect_right(spans, first, key=lambda each: each[1])
    while index < len(spans) and spans[index][0] < end:
        yield max(spans[index][0], first), min(spans[index][1], end)
        index += 1


def outside(spans: list[Span], span: Span) -> Iterator[Span]:
    """The parts of `span` that are not."""
    position, end = span
    for first, after in within(spans, span):
        if position < first:
            yield position, first
        position = after
    if position < end:
        yield position, end


def add(spans: list[Span], first: int, count: int) -> None:
    """To a list that is yet to be merged. That stays short if most spans follow on from the one before."""
    if spans and spans[-1][1] == first:
        spans[-1] = spans[-1][0], first + count
    else:
        spans.append((first, first + count))


def text(span: Span) -> str:
    return f"{span[0]}" if span[1] == span[0] + 1 else f"{span[0]} to {span[1] - 1}"

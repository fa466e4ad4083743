"""Names and small pieces of English for computed sentences."""

from collections.abc import Iterable

_NAMES = {
    **{name: name.upper() for name in ("sa", "pso", "aco", "ts", "hs", "ga", "spsa")},
    "cma": "CMA-ES",
    "hybrid": "Hybrid",
    "random": "Random search",
    "adam": "Adam",
    "majority": "Majority class",
    "logistic": "Logistic",
    "svc": "RBF SVC",
}


def method_name(key: str) -> str:
    """The name in print: "pso-80" is "PSO 80". A user's own name stays as it was typed."""
    family, _, size = key.partition("-")
    if family not in _NAMES:
        return key
    return f"{_NAMES[family]} {size.replace('-', ' ')}" if size else _NAMES[family]


def method_order(key: str) -> tuple[int, int, str]:
    """The papers' optimizers first, then the others, then the controls."""
    first = ["sa", "pso", "aco", "ts", "hs", "ga", "cma", "spsa", "hybrid"]
    last = ["adam", "random", "majority", "logistic", "svc"]
    family = key.partition("-")[0]
    if family in first:
        return first.index(family), len(key), key
    return (len(first) + 1 + last.index(family) if family in last else len(first)), len(key), key


def listed(items: Iterable[object]) -> str:
    *rest, last = map(str, items)
    return f"{', '.join(rest)} and {last}" if rest else last


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def span(values: Iterable[int], noun: str) -> str:
    """A count with its noun, or a range where the counts differ."""
    counts = sorted(values)
    highest = counted(counts[-1], noun)
    return highest if counts[0] == counts[-1] else f"{counts[0]:,} to {highest}"


def too_few(seeds: Iterable[int]) -> str:
    """The opening of a sentence that declines to judge, from each cell's number of seeds."""
    fewest = min(seeds)
    return f"{counted(fewest, 'seed')} {'is' if fewest == 1 else 'are'} too few to tell"


def place(name: str, order: Iterable[str]) -> tuple[int, str]:
    """A sort key that follows `order`, as params.yaml lists things, and puts strangers last."""
    order = list(order)
    return (order.index(name) if name in order else len(order)), name

"""Orders a circuit's blocks so that few qubits are in play at once.

A qubit needs room in the simulator only from its first block to its last, so a tree or chain of
many qubits fits in the room of a few.
"""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

BEAM = 32


class Order(NamedTuple):
    cost: int  # the sizes of the states so far, summed
    wires: int  # in use now: two for a qubit in play, one for a bit that has been measured
    peak: int
    blocks: tuple[int, ...]


@lru_cache(maxsize=4096)  # a noise sweep, or a search, asks again for the same pattern
def narrow_order(blocks: tuple[tuple[int, ...], ...], measured: tuple[int, ...]) -> Order:
    """An order of `blocks` (their qubits, in a valid order) that keeps each qubit's sequence."""
    queues: dict[int, list[int]] = {}
    for index, qubits in enumerate(blocks):
        for qubit in qubits:
            queues.setdefault(qubit, []).append(index)
    needs, opens, frees = ([0] * len(blocks) for _ in range(3))
    for qubit, queue in queues.items():
        opens[queue[0]] += 2
        frees[queue[-1]] += 1 if qubit in measured else 2
        for earlier, later in pairwise(queue):
            needs[later] |= 1 << earlier
    owns = [sum(1 << index for index in queue) for queue in queues.values()]

    beam = {0: Order(0, 0, 0, ())}  # keyed by a bit mask of the blocks that are done
    for _ in blocks:
        grown: dict[int, Order] = {}
        for done, order in beam.items():
            heads = {(rest & -rest).bit_length() - 1 for own in owns if (rest := own & ~done)}
            for index in sorted(heads):
                if needs[index] & ~done:
                    continue
                wires = order.wires + opens[index]
                longer = Order(
                    order.cost + 2**wires,
                    wires - frees[index],
                    max(order.peak, wires),
                    (*order.blocks, index),
                )
                key = done | 1 << index
                grown[key] = min(longer, grown.get(key, longer))
        ranked = sorted(grown.items(), key=lambda item: (item[1].wires, item[1].cost))
        beam = dict(ranked[:BEAM])
    return min(beam.values())

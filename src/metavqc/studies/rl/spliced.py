"""Whole episodes for a batch of structures, too many to trace each one.

All but the circuit is traced once. Each structure's gates are spliced into that code, as ready-made
instructions that turn the amplitudes in place.
"""

import numpy as np

from metavqc.engine.cone import light_cone
from metavqc.engine.gates import CNOT, NO_SYMBOL
from metavqc.engine.program import Program
from metavqc.engine.streams import Draw, episode_keys
from metavqc.environments import circuit_tracing, machine
from metavqc.environments.dynamics import KernelEpisodes
from metavqc.environments.tracing import Trace
from metavqc.studies.rl.agent import Agent
from metavqc.studies.rl.traced import record_action, record_inputs

MOST_QUBITS = 5
_ZERO, _ONE, _ANGLE, _COS, _SIN, _PARTS = range(6)  # registers, after each gate's scale and offset
_NOTHING = -1  # in place of an operation


def can_splice(agent: Agent) -> bool:
    program = agent.model.program
    assert program
    plain = not (program.weights or len(program.formulas) or len(program.amplitudes))
    return plain and program.qubits <= MOST_QUBITS and agent.encoder.traceable


class SplicedPlay:
    """For any Program with the qubits, slots and terms of the agent's."""

    def __init__(self, agent: Agent, episodes: KernelEpisodes) -> None:
        program, trace = agent.model.program, Trace()
        assert program
        self.episodes, slots = episodes, program.gates.shape[1]
        w, settings = trace.inputs(len(agent.model.start)), trace.inputs(2 * slots)
        own, state = trace.inputs(_PARTS + (2 << program.qubits)), trace.inputs(episodes.size)
        x = record_inputs(agent, w, episodes.record_observation(trace, state))
        marker = trace.record(machine.SQRT, own[_ANGLE])  # where the gates go
        values = circuit_tracing.readings(trace, program, dict(enumerate(own[_PARTS:])))
        action, draws = record_action(trace, agent, w, values)
        outcome = episodes.record_step(trace, state, action)
        self._code = trace.compile(w + settings + own + state + draws, [*outcome, *x, marker])
        self._draws, self._own = len(draws), np.eye(len(own))[_ONE]

        first = len(self._code.constants) + len(w)
        self._settings = machine.TILE * (first + np.arange(2 * slots).reshape(2, slots))
        registers = machine.TILE * (first + 2 * slots + np.arange(len(own)))
        # NO_SYMBOL, which is -1, reads the last of these.
        self._inputs = np.append(
            machine.TILE * self._code.outputs[len(outcome) : -1], registers[_ZERO]
        )
        instructions = self._code.instructions
        marks = (instructions[:, 0] == machine.SQRT) & (instructions[:, 3] == registers[_ANGLE])
        start = [
            (machine.ADD, _PARTS + i, 0, _ZERO, _ZERO if i else _ONE, 0, 0)
            for i in range(2 << program.qubits)
        ]
        self._before = np.vstack(
            [instructions[: marks.argmax()], _placed(np.array(start), registers)]
        )
        self._after = instructions[marks.argmax() + 1 :]
        self._gates = _placed(_gate_instructions(program.qubits), registers)

    def __call__(
        self, program: Program, W: np.ndarray, draw: Draw, max_steps: int, out: np.ndarray
    ) -> None:
        program.require_in_range()
        gates = np.ascontiguousarray(program.gates)
        live = light_cone(gates, program.terms)
        cnots = gates["kind"] == CNOT
        code = self._gates[gates["kind"] * live, gates["target"], gates["control"] * cnots]
        code[:, :, 0, 3] = self._inputs[np.where(live & ~cnots, gates["symbol"], NO_SYMBOL)]
        code[:, :, 0, 4], code[:, :, 0, 5] = self._settings
        wanted = live[..., None] & (code[..., 0] != _NOTHING)
        own = np.tile(self._own, (len(W), 1))
        weights = np.hstack([W, gates["scale"] / 2, gates["offset"] / 2, own])
        keys = episode_keys(draw, len(W))
        starts = self.episodes.starts(keys.ravel()).reshape(*keys.shape, -1)
        for c in range(len(W)):
            instructions = np.concatenate([self._before, code[c, wanted[c]], self._after])
            given = weights[c : c + 1], starts[c], keys[c], self._draws, max_steps
            machine.play(instructions, *self._code[1:], *given, out[c : c + 1])


def _gate_instructions(qubits: int) -> np.ndarray:
    """[kind, target, control, instruction, 7]. A rotation's first is to be told its operands."""
    code = np.zeros((CNOT + 1, qubits, qubits, 2 + (1 << qubits), 7), np.int64)
    code[..., 0] = _NOTHING
    for kind, target, control in np.ndindex(code.shape[:3]):
        if kind == CNOT:  # a turn by no angle, whose results change places
            flipped = [p for p in range(2 << qubits) if p >> control + 1 & ~p >> target + 1 & 1]
            pairs = [(_PARTS + p, _PARTS + p + (2 << target)) for p in flipped]
            rows = [(machine.TURN, b, a, a, b, _ONE, _ZERO) for a, b in pairs]
        else:
            pairs = [
                (_PARTS + a, _PARTS + b) for a, b in circuit_tracing.planes(kind, target, qubits)
            ]
            rows = [(machine.TURN, a, b, a, b, _COS, _SIN) for a, b in pairs]
        code[kind, target, control, 2 : 2 + len(rows)] = np.reshape(rows, (-1, 7))
    code[:CNOT, :, :, 0] = machine.MULTIPLY_ADD, _ANGLE, 0, 0, 0, 0, 0
    code[:CNOT, :, :, 1] = machine.COS_SIN, _COS, _SIN, _ANGLE, _ONE, 0, 0
    return code


def _placed(instructions: np.ndarray, registers: np.ndarray) -> np.ndarray:
    instructions[..., 1:] = registers[instructions[..., 1:]]
    return instructions

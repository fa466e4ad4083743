"""A stand-in for Braket and S3 on loopback. It bills every task, and ignores client tokens."""

import contextlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import botocore.session
import cirq
import numpy as np
from botocore.validate import validate_parameters

from .circuits import properties

MODEL = botocore.session.Session().get_service_model("braket")
NOW = "2026-01-02T03:04:05Z"
METADATA = {"action": {"source": "OPENQASM 3.0;"}}


def schema(name, **fields):
    return {"braketSchemaHeader": {"name": f"braket.task_result.{name}", "version": "1"}, **fields}


def run_qasm(source):
    """The measured qubits, highest first, and the probability of each of their bit strings."""
    makers = {
        "prx": lambda t, p: cirq.PhasedXPowGate(exponent=t / np.pi, phase_exponent=p / np.pi),
        "rx": cirq.rx,
        "rz": cirq.rz,
        "cz": lambda: cirq.CZ,
        "gpi": lambda p: makers["prx"](np.pi, p),
        "gpi2": lambda p: makers["prx"](np.pi / 2, p),
        "zz": lambda t: cirq.ZZ ** (t / np.pi),
    }
    circuit = cirq.Circuit(
        makers[name](*json.loads(f"[{angles}]")).on(
            *(cirq.LineQubit(int(q)) for q in re.findall(r"\d+", qubits))
        )
        for name, angles, qubits in re.findall(r"^(\w+)(?:\((.*)\))? (\$.*);$", source, re.M)
    )
    measured = sorted(map(int, re.findall(r"measure \$(\d+)", source)), reverse=True)
    first = [cirq.LineQubit(q) for q in measured]
    order = first + sorted(circuit.all_qubits() - set(first))
    state = circuit.final_state_vector(qubit_order=order)
    probabilities = (abs(state) ** 2).reshape(2 ** len(first), -1).sum(axis=1)
    return measured, {
        format(i, f"0{len(first)}b"): min(float(p), 1) for i, p in enumerate(probabilities)
    }


class Service:
    def __init__(self):
        self.status = "ONLINE"
        self.properties = properties(20, sets=(4, 200_000))
        self.tasks = []  # the requests that were billed
        self.states = {}  # task number to status
        self.objects = {}
        self.faults = {}  # the number of a create call to "lost answer", "lost request" or a status
        self.on_create = lambda: None
        self.searchable = True
        self.creates = 0
        self.agents = set()
        self.lost_shots = 0  # of each circuit
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.service = self
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def programs(self, number):
        action = json.loads(self.tasks[number]["action"])
        return [program["source"] for program in action.get("programs", [action])]

    def billed(self):
        return [source for number in range(len(self.tasks)) for source in self.programs(number)]

    def summary(self, number):
        task = self.tasks[number]
        return {
            "quantumTaskArn": f"arn:aws:braket:eu-north-1:000000000000:quantum-task/{number}",
            "status": self.states.get(number, "QUEUED"),
            "deviceArn": task["deviceArn"],
            "shots": task["shots"],
            "outputS3Bucket": task["outputS3Bucket"],
            "outputS3Directory": f"{task['outputS3KeyPrefix']}/{number}",
            "createdAt": NOW,
        }

    def finish(self, failing=(), inline=False):
        """Runs the queued tasks without noise. `failing` holds (task, circuit) numbers."""
        for number in set(range(len(self.tasks))) - set(self.states):
            sources = self.programs(number)
            shots = self.tasks[number]["shots"] // len(sources) - self.lost_shots
            failed = [(number, i) in failing for i in range(len(sources))]
            self.states[number] = "FAILED" if any(failed) else "COMPLETED"
            if len(sources) > 1:
                self._write_set(number, shots, failed, inline)
            elif not any(failed):
                measured, probabilities = run_qasm(sources[0])
                rows = [
                    list(map(int, b))
                    for b, p in probabilities.items()
                    for _ in range(round(p * shots))
                ]
                result = schema(
                    "gate_model_task_result",
                    measurements=rows,
                    measuredQubits=measured,
                    taskMetadata=schema("task_metadata", id="task", shots=shots, deviceId="stub"),
                    additionalMetadata=METADATA,
                )
                self._put(number, "", "results.json", result)

    def _write_set(self, number, shots, failed, inline):
        def put(folder, name, value):
            return value if inline else self._put(number, folder, name, value)

        results = []
        for i, source in enumerate(self.programs(number)):
            measured, probabilities = run_qasm(source)
            why = {"failureReason": "the fridge warmed", "retryable": True, "category": "DEVICE"}
            entry = (
                schema("program_set_executable_failure", inputsIndex=0, failureMetadata=why)
                if failed[i]
                else schema(
                    "program_set_executable_result",
                    inputsIndex=0,
                    measurementProbabilities=probabilities,
                    measuredQubits=measured,
                )
            )
            program = schema(
                "program_result",
                executableResults=[put(f"programs/{i}/", "executables/0.json", entry)],
                source="source.json",
                additionalMetadata=METADATA,
            )
            results.append(put("", f"programs/{i}/results.json", program))
        summary = self.summary(number)
        place = None if inline else [summary["outputS3Bucket"], summary["outputS3Directory"]]
        whole = schema(
            "program_set_task_result",
            programResults=results,
            taskMetadata="metadata.json",
            s3Location=place,
        )
        self._put(number, "", "results.json", whole)

    def _put(self, number, folder, name, value):
        summary = self.summary(number)
        key = f"/{summary['outputS3Bucket']}/{summary['outputS3Directory']}/{folder}{name}"
        self.objects[key] = json.dumps(value)
        return name


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        service, path = self.server.service, unquote(urlsplit(self.path).path)
        service.agents.add(self.headers["User-Agent"])
        if path.startswith("/device/"):
            self.answer(
                "GetDevice",
                deviceArn=path.removeprefix("/device/"),
                deviceName="Stub",
                providerName="Stub",
                deviceType="QPU",
                deviceStatus=service.status,
                deviceCapabilities=json.dumps(service.properties),
            )
        elif path.startswith("/quantum-task/"):
            summary = service.summary(number := int(path.rpartition("/")[2]))
            if summary["status"] == "COMPLETED":
                lost = service.lost_shots * len(service.programs(number))
                summary["numSuccessfulShots"] = summary["shots"] - lost
            self.answer("GetQuantumTask", deviceParameters="{}", **summary)
        elif isinstance(status := service.objects.get(path), int):
            self.send(status, "<Error><Code>AccessDenied</Code><Message>No</Message></Error>")
        elif path in service.objects:
            self.send(200, service.objects[path])
        else:
            self.send(404, "<Error><Code>NoSuchKey</Code><Message>No such key</Message></Error>")

    def do_POST(self):
        service = self.server.service
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/quantum-tasks":
            # One task a page, so that a client which ignores pages misses some.
            start, count = int(request.get("nextToken", 0)), len(service.tasks) * service.searchable
            more = {"nextToken": str(start + 1)} if start + 1 < count else {}
            page = [service.summary(start)] if start < count else []
            return self.answer("SearchQuantumTasks", quantumTasks=page, **more)
        fault = service.faults.get(service.creates)
        service.creates += 1
        if isinstance(fault, int):
            kind = "ValidationException" if fault < 500 else "InternalServiceException"
            failures = [{"programIndex": 2, "errors": ["qubit 7 is offline"]}]
            error = {"message": "not today", "programSetValidationFailures": failures}
            return self.send(fault, json.dumps({"__type": kind, **error}))
        if fault != "lost request":
            service.tasks.append(request)
        service.on_create()
        if not fault:
            arn = service.summary(len(service.tasks) - 1)["quantumTaskArn"]
            self.answer("CreateQuantumTask", quantumTaskArn=arn)

    def answer(self, name, **fields):
        operation = MODEL.operation_model(name)
        validate_parameters(fields, operation.output_shape)
        self.send(operation.http["responseCode"], json.dumps(fields))

    def send(self, status, text):
        with contextlib.suppress(ConnectionError):  # a test may have killed the client
            self.send_response(status)
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass

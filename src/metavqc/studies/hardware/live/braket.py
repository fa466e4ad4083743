"""The calls to Braket and S3, through boto3.

Braket's SDK is not used: it makes a new client token for every call, so a retry would pay twice.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from metavqc.errors import UserError
from metavqc.hardware.catalogue import KNOWN, canonical
from metavqc.hardware.device import Device
from metavqc.hardware.properties import PROGRAM_SET, parse_device
from metavqc.schema import unknown
from metavqc.studies.hardware.live.ledger import Job, Task

try:
    import boto3
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError, ParamValidationError
except ModuleNotFoundError:
    raise UserError(
        'live runs need boto3: install the braket extra, with pip install ".[braket]" in '
        "metavqc's folder, or run pip install boto3"
    ) from None

PROGRAM = "braket.ir.openqasm.program"
QPU_ARN = re.compile(r"arn:aws:braket:[a-z0-9-]+::device/qpu/[\w-]+/[\w-]+")
TIMEOUT = 60  # seconds
# GetDevice leaves out all about OpenQASM unless the client names schemas of version 1.8 or later.
USER_AGENT = "BraketSchemas/1.32.1"


class Unanswered(UserError):
    """No answer came, or the service failed, so what was asked may or may not have been done."""


class Refused(UserError):
    """What was asked was not done: AWS said so, or boto3 would not send the request."""


class Missing(Refused):
    """S3 has no such object."""


def identify(device: str) -> tuple[str, str]:
    """The name and the ARN of a device that is given by either."""
    for name, known in KNOWN.items():
        if canonical(device) in (name, known.arn):
            return name, known.arn
    if not QPU_ARN.fullmatch(device):
        raise UserError(f"{unknown('device', device, KNOWN)}, or the ARN of a Braket QPU")
    return device.rpartition("/")[2].lower(), device


class Braket:
    """The service, in one device's region. Credentials come from boto3's usual places."""

    def __init__(self, device_arn: str) -> None:
        self._arn = device_arn
        timeouts = Config(
            connect_timeout=TIMEOUT, read_timeout=TIMEOUT, user_agent_extra=USER_AGENT
        )
        once = timeouts.merge(Config(retries={"total_max_attempts": 1}))
        with _explained("connect to AWS"):
            session = boto3.Session(region_name=device_arn.split(":")[3])
            self._reader = session.client("braket", config=timeouts)
            # Never retried blindly: a request whose answer was lost may have made a task.
            self._creator = session.client("braket", config=once)
            self._s3 = session.client("s3", config=timeouts)

    def online_device(self, name: str) -> Device:
        """The device with its current calibration and price."""
        with _explained(f"look up {name}"):
            answer = self._reader.get_device(deviceArn=self._arn)
        if (status := answer["deviceStatus"]) != "ONLINE":
            advice = "choose another device" if status == "RETIRED" else "try again later"
            raise UserError(f"{name} is {status.lower()}, so nothing was sent; {advice}")
        return parse_device(answer, name)

    def existing_tasks(self, job: Job) -> dict[str, str]:
        """The ARN, by token, of each of the job's tasks that the account has."""
        on_device = {"name": "deviceArn", "operator": "EQUAL", "values": [self._arn]}
        with _explained("search for earlier tasks"):
            pages = self._reader.get_paginator("search_quantum_tasks").paginate(filters=[on_device])
            return {
                rest.partition("/")[0]: task["quantumTaskArn"]
                for task in pages.search("quantumTasks")
                if (rest := task["outputS3Directory"].partition(job.prefix)[2])
            }

    def create(self, job: Job, task: Task) -> str:
        """Sends a task, which costs money, and returns its ARN."""
        programs = [_schema(PROGRAM, source=circuit.source, inputs={}) for circuit in task.circuits]
        action = _schema(PROGRAM_SET, programs=programs) if task.program_set else programs[0]
        with _explained("create a task"):
            answer = self._creator.create_quantum_task(
                clientToken=task.token,
                deviceArn=self._arn,
                action=json.dumps(action),
                shots=job.request.shots * len(programs),
                outputS3Bucket=task.bucket,
                outputS3KeyPrefix=job.prefix + task.token,
            )
        return str(answer["quantumTaskArn"])

    def describe(self, task_arn: str) -> dict[str, Any]:
        with _explained(f"look up {task_arn}"):
            return dict(self._reader.get_quantum_task(quantumTaskArn=task_arn))

    def download(self, bucket: str, key: str) -> Any:
        with _explained(f"read s3://{bucket}/{key}"):
            return json.load(self._s3.get_object(Bucket=bucket, Key=key)["Body"])


def _schema(name: str, **fields: Any) -> dict[str, Any]:
    return {"braketSchemaHeader": {"name": name, "version": "1"}, **fields}


@contextmanager
def _explained(action: str) -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        code, message = (error.response["Error"].get(key) for key in ("Code", "Message"))
        refused = error.response["ResponseMetadata"]["HTTPStatusCode"] < 500
        kind = Missing if code == "NoSuchKey" else Refused if refused else Unanswered
        details = [
            f"; program {failure['programIndex']}: {', '.join(failure.get('errors', []))}"
            for failure in error.response.get("programSetValidationFailures", [])
        ]
        more = f"; and {len(details) - 3} more" if len(details) > 3 else ""
        raise kind(f"cannot {action}: {code}: {message}{''.join(details[:3])}{more}") from error
    except ParamValidationError as error:
        raise Refused(f"cannot {action}: {' '.join(str(error).split())}") from error
    except BotoCoreError as error:
        raise Unanswered(f"cannot {action}: {error}") from error

"""What one of our nodes says of itself in its bag: how the routine ended, and its trace.

It needs neither the rig nor joint states, so it reads bags that hold no usable recording.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.deploy import trace_messages as trace
from rl_robot.deploy.attempt_log import decode
from rl_robot.recordings import topics
from rl_robot.recordings.bag import open_bag, recorded_settings
from rl_robot.tasks.registry import DEFAULT_TASK

AT_REST = "idle", "fault"


class Samples(NamedTuple):
    times: Array  # (samples,), increasing (ns)
    values: Array  # (samples, size)


@dataclass
class Account:
    task: str
    began: int  # ns
    status: dict[str, str] = field(default_factory=dict)  # the last values on /diagnostics
    series: dict[str, Samples] = field(default_factory=dict)  # by the trace's topic, if it has it

    @property
    def has_ended(self) -> bool:
        """If not, the node was killed."""
        return self.status.get("state") in AT_REST

    @property
    def fault(self) -> str:
        return self.status.get("last_fault", "") if self.status.get("state") == "fault" else ""


def read_account(path: Path, *, has_trace: bool = True) -> Account:
    """The tracker's series hold positions at their stamps, and the actions come as logged."""
    kinds = {trace.ESTIMATE: trace.ODOMETRY, trace.PREDICTION: trace.ODOMETRY}
    kinds = kinds | {trace.ACTION: trace.VALUES} if has_trace else {}
    rows: dict[str, dict[int, Any]] = {}
    with open_bag(path) as bag:
        account = Account(recorded_settings(bag).get("task", DEFAULT_TASK), bag.start_time)
        names = {
            each.id: name
            for each in bag.connections
            for name, kind in kinds.items()
            if each.msgtype == kind and each.topic.endswith(f"/{name}")
        }
        wanted = [c for c in bag.connections if c.id in names or c.msgtype == topics.DIAGNOSTICS]
        for connection, arrival, data in bag.messages(wanted) if wanted else ():
            if connection.msgtype == topics.DIAGNOSTICS:
                for _, values in topics.our_statuses(data):
                    account.status = values
                continue
            message = decode(data, connection.msgtype)
            series = rows.setdefault(names[connection.id], {})
            if connection.msgtype == trace.VALUES:
                series[arrival] = message.data
            else:
                point = message.pose.pose.position
                series[topics.nanoseconds(message.header.stamp)] = point.x, point.y, point.z
        for name, series in rows.items():
            times = sorted(series)
            account.series[name] = Samples(np.array(times), np.array([series[t] for t in times]))
    return account

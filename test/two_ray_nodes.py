"""Trains on two Ray nodes, and kills one in mid-generation. test_ray.py runs it in namespaces."""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import rl_robot
from rl_robot.runtime import ray_pool

HEAD, OTHER, PORT = "10.77.0.1", "10.77.0.2", 6379
RAY_START = f"{sys.executable} -m ray.scripts.scripts start --num-cpus=1 --disable-usage-stats"
RAY_START += " --object-store-memory=80000000"
# Killing `unshare` kills every process in it at once, as a power cut would.
OWN_MACHINE = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child"]
ANSWERS_BEFORE_THE_KILL = 4  # from each worker


def shell(command):
    subprocess.run(command, shell=True, check=True, stdout=sys.stderr)


def start_cluster():
    """Returns the second node, which is joined to this namespace by a pair of virtual cables."""
    script = f"""echo; read go
        ip link set lo up && ip address add {OTHER}/24 dev theirs && ip link set theirs up
        export RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=1  # without which no node may join
        {RAY_START} --address={HEAD}:{PORT} --node-ip-address={OTHER} --block >&2"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    other = subprocess.Popen([*OWN_MACHINE, "sh", "-c", script], **pipes)
    other.stdout.readline()
    shell(f"ip link set lo up && ip link add ours type veth peer name theirs netns {other.pid}")
    shell(f"ip address add {HEAD}/32 dev lo")  # the cable goes with the second node
    shell(f"ip address add {HEAD}/24 dev ours && ip link set ours up")
    shell(f"{RAY_START} --head --node-ip-address={HEAD} --port={PORT} --include-dashboard=false")
    other.stdin.close()
    return other


def train(settings, folder, other):
    answers, lost = Counter(), []

    class Watched(ray_pool.RayPool):
        def events(self, timeout):
            events = super().events(timeout)
            while not answers and len(events) < 2:  # begin only when both nodes take part
                assert other.poll() is None, "the second node has ended"
                time.sleep(0.1)
                events += super().events(timeout)
            answers.update(worker for worker, answer in events if answer)
            lost.extend(worker for worker, answer in events if answer is None)
            return events

        def send(self, worker, request):
            super().send(worker, request)
            is_due = min(answers.values(), default=0) >= ANSWERS_BEFORE_THE_KILL
            if is_due and request.header.get("first"):
                other.kill()

    ray_pool.RayPool = Watched
    rl_robot.train([*settings, f"scale.address={HEAD}:{PORT}"], out=folder)
    return {"answers": sorted(answers.values()), "lost": len(lost)}


if __name__ == "__main__":
    # Without this file, Ray's head asks the clouds' metadata addresses where it is running.
    (Path(os.environ["HOME"]) / "ray_bootstrap_config.yaml").write_text("max_workers: 0")
    print(json.dumps(train(sys.argv[2:], sys.argv[1], start_cluster())))

"""Run as a script in a namespace: starts two Ray nodes, and kills the second when a line comes in."""

import contextlib
import os
import sys
from pathlib import Path
from unittest import mock

import psutil


def main(folder, scratch):
    os.environ["RAY_TMPDIR"] = scratch
    from ray._private.node import Node
    from ray.cluster_utils import Cluster

    cluster, quick = Cluster(), {"health_check_initial_delay_ms": 0, "health_check_period_ms": 200}
    nodes = {
        "first": {"num_cpus": 2, "num_gpus": 2, "_system_config": quick},
        "second": {"num_cpus": 3, "num_gpus": 1},
    }
    with mock.patch.object(Node, "start_api_server"):  # it would ask cloud metadata servers who it is
        for name, options in nodes.items():
            os.environ |= {"NODE": name, "AUTOSUB_CACHE": f"{folder}/{name}"}
            node = cluster.add_node(no_monitor=True, include_log_monitor=False, **options)
    print(cluster.address, flush=True)
    if sys.stdin.readline():
        raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
        for process in (raylet, *raylet.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                process.kill()
        Path(folder, "killed").touch()
        sys.stdin.read()
    cluster.shutdown()


if __name__ == "__main__":
    main(*sys.argv[1:])

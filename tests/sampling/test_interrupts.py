"""Ctrl-C while a kernel runs."""

import subprocess
import sys
from pathlib import Path

PROGRAM = """
import signal
from tests.graphs import graph_of, random_triples
from tests.sampling.test_subgraphs import sample

graph, queries = graph_of(random_triples(0, 500, count=9000), 500), [(head, 0) for head in range(32)]
sample(graph, queries, 300, depth=3, fanout=5, prior=0.5, analogy=0.5)
signal.signal(signal.SIGALRM, signal.default_int_handler)
for number in range(300):
    try:
        signal.setitimer(signal.ITIMER_REAL, 1e-4 * (1 + number))
        while True:
            sample(graph, queries, 300, depth=3, fanout=5, prior=0.5, analogy=0.5)
    except KeyboardInterrupt:
        print("interrupted")
"""


def test_an_interrupt_in_a_kernel_is_a_keyboard_interrupt():
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM], capture_output=True, text=True, cwd=Path(__file__).parents[2]
    )
    assert (done.returncode, done.stdout.count("interrupted")) == (0, 300), done.stderr

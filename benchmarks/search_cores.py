"""Runs one search, and prints the share of the cores' time that goes to trials and to the winner."""

import argparse
import time

from timing import print_table

import autosub
from autosub.tasks.threads import available_cores
from autosub.tuning.folder import StudyFolder
from autosub.tuning.progress import Progress

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in {"space": "kg", "data": "WN18RR", "budget": "10m", "name": "cores"}.items():
        parser.add_argument(f"--{option}", default=default)
    finishing: list[tuple[float, float]] = []

    def watch(progress: Progress) -> None:
        if progress.stage not in ("preparing", "exploring") and not finishing:
            finishing.append((time.monotonic(), time.process_time()))

    start, cores = time.monotonic(), available_cores()
    plain = {"predictor.rules": False, "predictor.degree_scaling": False}
    study = autosub.search(**vars(parser.parse_args()), overrides=plain, watch=watch)
    whole, ((began, cpu),) = cores * (time.monotonic() - start), finishing
    results = [result for trial in StudyFolder(study.path).read().trials for result in trial.results.values()]
    trials = sum(result.seconds for result in results) / whole
    held, used = cores * (time.monotonic() - began) / whole, (time.process_time() - cpu) / whole
    print_table(
        ["Seconds", "In trials", "Held by the winner", "Both", "Both, counting only the winner's CPU time", "Test MRR"],
        [(whole / cores, trials, held, trials + held, trials + used, study.test["mrr"])],
    )

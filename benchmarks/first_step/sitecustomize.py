"""With this folder on PYTHONPATH, a process that begins to train a trial creates the file that FIRST_STEP names."""

import os
import sys
from importlib.machinery import PathFinder
from pathlib import Path


class _Finder:
    def find_spec(self, name, path, target=None):
        if name != "autosub.tasks.fit":
            return None
        spec = PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module

        def execute_and_watch(module):
            execute(module)
            train = module.Fit.train

            def announce_and_train(*arguments, **options):
                Path(os.environ["FIRST_STEP"]).touch()
                return train(*arguments, **options)

            module.Fit.train = announce_and_train

        spec.loader.exec_module = execute_and_watch
        return spec


sys.meta_path.insert(0, _Finder())

"""Starts the `council` command from a process that has already done its imports."""

import multiprocessing
import os
import sys

multiprocessing.set_forkserver_preload(["tests.preloaded"])


def start(arguments, variables, folder, out, err, cold=False):
    """Its output is added to the files `out` and `err`. `cold`: in a new interpreter after all."""
    context = multiprocessing.get_context("spawn" if cold else "forkserver")
    process = context.Process(target=_main, args=(arguments, variables, folder, out, err))
    process.start()
    return process


def _main(arguments, variables, folder, out, err):
    from bot.cli import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    for stream, path, mode in ((0, os.devnull, "rb"), (1, out, "ab"), (2, err, "ab")):
        with open(path, mode) as file:  # noqa: PTH123
            os.dup2(file.fileno(), stream)
    sys.argv = ["council", *map(os.fsdecode, arguments)]
    main()

"""Keeps a Python program's calls on Brake when it loads a .env file that names a gateway.

A session copies this to a folder on PYTHONPATH, beside its plan. It runs in the user's own Python.
"""

import json
import os
import sys


def _follow_dotenv(folder: str) -> None:
    with open(os.path.join(folder, "plan.json"), encoding="utf-8") as file:
        plans = json.load(file)
    environ = type(os.environ)
    set_item = environ.__setitem__

    def metered(self: "os._Environ[str]", name: str, value: str) -> None:
        if isinstance(value, str):
            for plan in plans.values():
                value = plan["instead"].get(name, {}).get(value.strip(), value)
        set_item(self, name, value)

    def on_event(event: str, args: "tuple[object, ...]") -> None:
        caller = sys._getframe().f_back if event == "open" else None
        if caller is None or not str(caller.f_globals.get("__name__")).startswith("dotenv"):
            return
        if isinstance(args[0], (str, os.PathLike)) and os.path.realpath(args[0]) in plans:
            plan = plans[os.path.realpath(args[0])]
            for name, ours in plan["remove"].items():
                if os.environ.get(name) == ours:
                    del os.environ[name]
            for name, (usual, address) in plan["set"].items():
                if os.environ.get(name) == usual:
                    os.environ[name] = address

    setattr(environ, "__setitem__", metered)  # noqa: B010
    sys.addaudithook(on_event)


def _run_the_hidden_one(folder: str) -> None:
    """Python imports only the first `sitecustomize` on its path, so this one imports the user's."""
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this


if __name__ == "sitecustomize":
    _follow_dotenv(os.path.dirname(__file__))
    _run_the_hidden_one(os.path.dirname(__file__))

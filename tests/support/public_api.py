"""What warploom promises to keep, a line for each thing. As a script, it adds to public_api.txt."""

import argparse
import inspect
import re
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from warploom import interpreter, rewriting
from warploom.dialects import effects
from warploom.passes.registry import PassRegistry
from warploom.rewriting.pass_options import options_of
from warploom.tools import api, commands, triton_hook
from warploom.tools.opt.arguments import FLAGS

PROMISES = Path(__file__).parents[1] / "public_api.txt"


def signature(function, skip=0):
    """Without annotations, and without the defaults that have no plain spelling."""

    def plain(parameter):
        default = parameter.default
        if default is not parameter.empty and not isinstance(default, int | str | tuple | None):
            default = ...
        return parameter.replace(annotation=parameter.empty, default=default)

    parameters = list(inspect.signature(function).parameters.values())[skip:]
    return str(inspect.Signature(map(plain, parameters))).replace("Ellipsis", "...")


def spelled(module, name):
    member = getattr(module, name)
    return name if inspect.isclass(member) else name + signature(member)


def _python():
    for module in (api, triton_hook, rewriting, interpreter):
        yield from (f"{module.__name__}.{spelled(module, name)}" for name in module.__all__)
    for name, method in vars(rewriting.Builder).items():
        if callable(method) and name[0] != "_":
            yield f"{rewriting.__name__}.Builder.{spelled(rewriting.Builder, name)}"
    for name in effects.__all__:
        if inspect.isclass(getattr(effects, name)):
            yield f"{effects.__name__}.{name}"
    for dialect in api.all_dialects():
        module = import_module(f"warploom.dialects.{dialect.name}")
        for op in dialect.operations:
            name = f"{module.__name__}.{op.__name__}"
            if getattr(module, op.__name__, None) is op:
                is_generic = op.__init__.__qualname__ in ("IRDLOperation.__init__", "Op.__init__")
                yield name if is_generic else name + signature(op.__init__, skip=1)


def _command_lines():
    yield from (f"warploom-opt {'-' if len(flag) == 1 else '--'}{flag}" for flag in FLAGS)
    registry = PassRegistry()
    for name in registry.names():
        yield f"warploom-opt --{name}"
        yield from (f"warploom-opt --{name}={option}" for option in options_of(registry.find(name)))
    for module in iter_modules(commands.__path__):
        parser = argparse.ArgumentParser()
        import_module(f"{commands.__name__}.{module.name}").configure(parser)
        flags = (flag for action in parser._actions for flag in action.option_strings)
        yield from (f"warploom {module.name.replace('_', '-')} {flag}" for flag in flags)


def offered():
    return sorted({*_python(), *_command_lines()})


def keeps(now, promise):
    """Whether all that `promise` allowed still works: optional arguments may follow the old."""
    if now is None or now == promise or not promise.endswith(")"):
        return now == promise
    added = now.removeprefix(promise[:-1])
    return added != now and re.fullmatch(r"(, \*|(, )?\w+=[^,]+)+\)", added) is not None


if __name__ == "__main__":
    promised = {*PROMISES.read_text().splitlines(), *offered()}
    PROMISES.write_text("".join(f"{line}\n" for line in sorted(promised)))

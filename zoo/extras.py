"""Importing an optional library, with an error that tells a missing one from a broken or outdated one."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, version

from zoo.errors import InputError, first_line


@contextmanager
def importing(module: str, user: str, remedy: str) -> Iterator[None]:
    """Wrap the imports of the optional top-level `module`, which `user` needs and `remedy` installs."""
    try:
        yield
    except (ImportError, OSError, RuntimeError) as error:  # the last two come from mismatched binaries
        if isinstance(error, ModuleNotFoundError) and error.name == module:
            raise InputError(f"{user} needs {module}, which is not installed: {remedy}") from None
        try:
            installed = f"{module} {version(module)}"
        except PackageNotFoundError:
            installed = module
        raise InputError(
            f"{user}: {installed} is installed, but is outdated or broken ({first_line(error)})"
        ) from None

from pathlib import Path

from ulna import _core


def delegate_path() -> str:
    """The library that runs a TFLite interpreter's nodes on Ulna, for its `load_delegate`."""
    return str(Path(_core.__file__).with_name("libulna_delegate.so"))

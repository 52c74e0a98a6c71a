"""`aerozoo setup-sophgo`."""


def setup_sophgo() -> None:
    """Install Sophgo's compiler and simulator, 2.6 GB, into the cache or the folder AEROZOO_SOPHGO."""
    from zoo.runtime.sophgo import toolchain

    toolchain.install()
    print(f"{toolchain.home()}: tpu-mlir {toolchain.VERSION} is ready")

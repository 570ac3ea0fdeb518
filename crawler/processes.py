"""How to start another Python on this package. Not `multiprocessing`, which would run the user's script again."""

import os
import sys


def python_command(module: str) -> list[str]:
    # It collects no cycles during its imports, and finds packages only where this process does.
    script = f"import gc; gc.disable(); from {module} import serve; gc.freeze(); gc.enable(); serve()"
    return [sys.executable, "-P", "-c", script]


def python_environment() -> dict[str, str]:
    # glibc would hand each page's tree back to the system, and fault it in again for the next.
    allocator = {"MALLOC_TOP_PAD_": str(2**23), "MALLOC_MMAP_THRESHOLD_": str(2**22)}
    return allocator | dict(os.environ) | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}

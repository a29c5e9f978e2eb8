"""What only this process knows of itself. `collect/caller.rs` reads it. Nothing here starts CUDA in this process."""

import ctypes
import os
import sys

NOT_INITIALIZED = 3
SECONDS_FOR_THE_DRIVER = 5


def loaded_driver():  # type: () -> ctypes.CDLL | None
    """Never loads it: a library that is loaded already is all that is asked for."""
    if sys.platform == "win32":
        return ctypes.CDLL("nvcuda.dll") if ctypes.WinDLL("kernel32").GetModuleHandleW(b"nvcuda".decode()) else None
    try:
        # The lock of the interpreter is kept during its calls, as the child of a fork needs.
        return ctypes.PyDLL("libcuda.so.1", mode=getattr(os, "RTLD_NOLOAD", 4))
    except OSError:
        return None


def has_failed(driver):  # type: (ctypes.CDLL) -> bool
    """The driver remembers a failed start, and tells of it only by starting. So a copy of this process asks."""
    if sys.platform == "win32":
        return False
    system = ctypes.PyDLL(None)
    child = system.fork()
    if child == 0:
        try:
            system.signal(14, None)
            system.alarm(SECONDS_FOR_THE_DRIVER)
            system._exit(1 if driver.cuInit(0) else 0)
        finally:
            system._exit(0)
    try:
        return bool(child > 0 and os.waitpid(child, 0)[1] == 1 << 8)
    except OSError:
        return False


def uuid(driver, index):  # type: (ctypes.CDLL, int) -> str
    device, raw = ctypes.c_int(index), ctypes.create_string_buffer(16)
    driver.cuDeviceGet(ctypes.byref(device), index)
    if not hasattr(driver, "cuDeviceGetUuid") or driver.cuDeviceGetUuid(raw, device):
        return ""
    text = "".join("%02x" % byte for byte in bytearray(raw.raw))
    return "-".join(["GPU", text[:8], text[8:12], text[12:16], text[16:20], text[20:]])


def cuda():  # type: () -> list[tuple[str, str]]
    """Nothing unless it has been started."""
    driver, count = loaded_driver(), ctypes.c_int(0)
    if driver is None or not hasattr(driver, "cuDeviceGetCount"):
        return []
    if driver.cuDeviceGetCount(ctypes.byref(count)) == NOT_INITIALIZED and not has_failed(driver):
        return []
    return [("cuda", "started")] + [("gpu", uuid(driver, index)) for index in range(count.value)]


def account(variables=False):  # type: (bool) -> bytes
    """`variables` is for a program that was started before now, and so has not inherited the present ones."""
    entries = [("path", entry) for entry in sys.path if isinstance(entry, (str, type(b"".decode())))]
    entries += [("variable", "%s=%s" % pair) for pair in os.environ.items() if variables]
    entries += [
        ("module", name) for name, module in list(sys.modules.items()) if module is not None and name.count(".") < 2
    ]
    items = ["%s=%s\0" % item for item in [("python", sys.executable or "")] + entries + cuda()] + ["end\0"]
    encode = getattr(os, "fsencode", lambda text: text if isinstance(text, bytes) else text.encode("utf-8"))
    return b"".join(encode(item) for item in items)

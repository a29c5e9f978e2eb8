# Runs at the start of each Python of a job under `gpuwhy run`. It notes what the program imports and which GPU settings
# it changes, and hands over to whatever `sitecustomize` it has displaced. At the start it imports nothing that Python
# has not loaded already, and no fault of its own may reach the job. It also runs on Python 2.7.
#
# `os.environ` stays the plain mapping that it is. A flag's variables hold one level down, in the process's real
# environment, which is what CUDA reads and what children inherit.
import os
import sys

MYPY = False
if MYPY:
    from typing import Any, Callable  # noqa: F401

FOLDER = os.path.dirname(os.path.abspath(__file__))
MASK = "CUDA_VISIBLE_DEVICES"
# The functions that read a held variable from `os.environ` some time after their framework's import.
LATE_READERS = {"torch": ("torch.cuda", "_parse_visible_devices"), "jax": ("jax._src.xla_bridge", "backends")}
# These have been read by now, and later values mean nothing to this process.
READ_AT_START = ("LD_LIBRARY_PATH", "LD_PRELOAD", "GLIBC_TUNABLES", "PYTHONPATH")
# Python and its library try to import these, which are seldom there.
TRIED_BY_PYTHON = ("org", "sitecustomize", "usercustomize", "apport_python_hook")
# The parts of Python's library through which a program can reach a GPU, or a server that has one.
WAYS_OUT = ("ctypes", "socket")
MOST_OTHER_IMPORTS = 1000

# From the file `settings`. Under a nested `run` there are several folders, and this one is the first.
FOLDERS = [FOLDER]
FRAMEWORKS = []  # type: list[str]
WATCHED = []  # type: list[str]
CONTROLS = []  # type: list[str]
MEMORY = []  # type: list[str]
# The variables that gpuwhy's flags have set. An empty value is for one that they have removed.
HELD = {}  # type: dict[str, str]

at_start = {}  # type: dict[str, str]
told = set()  # type: set[str]
loaded = {}  # type: dict[str, dict[str, Any]]


def as_text(value):  # type: (Any) -> Any
    return os.fsdecode(value) if isinstance(value, bytes) and not isinstance(value, str) else value


def read_settings():  # type: () -> None
    with open(os.path.join(FOLDER, "settings"), "rb") as file:
        items = as_text(file.read()).split("\0")
    lists = {"outer": FOLDERS, "framework": FRAMEWORKS, "watch": WATCHED, "control": CONTROLS, "memory": MEMORY}
    for key, _, value in (item.partition("=") for item in items if item):
        if key == "hold":
            HELD.update([value.split("=", 1)])
        else:
            lists[key].append(value)


def tell(*records):  # type: (*tuple[object, ...]) -> None
    """Fields end in a zero and records in a line feed. One write keeps them apart from other processes'."""
    for folder in FOLDERS:
        try:
            text = "".join("".join("%s\0" % (field,) for field in record) + "\n" for record in records)
            file = os.open(os.path.join(folder, "events"), os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0))
            try:
                os.write(file, text if isinstance(text, bytes) else getattr(os, "fsencode", type(text).encode)(text))
            finally:
                os.close(file)
        except Exception:
            pass


def notify(message):  # type: (str) -> None
    """Says at once, and again in the report, that something cannot be honoured."""
    if message not in told:
        told.add(message)
        tell(("notice", message))
        try:
            # The first process to make this file speaks for all.
            os.mkdir(os.path.join(FOLDER, "said-" + "".join(c for c in message if c.isalnum())[-200:]))
            sys.stderr.write("gpuwhy: %s\n" % message)
        except Exception:
            pass


def quietly(function, *args):  # type: (Callable[..., Any], *Any) -> Any
    try:
        return function(*args)
    except Exception:
        return None


def allowed(name, value):  # type: (str, str | None) -> str | None
    """What a held variable becomes when the program asks for `value`.

    The program may narrow the GPUs of --gpus, by naming some of them or else by counting within them.
    """
    given = HELD[name].split(",")
    if name != MASK or value is None or given == ["-1"]:
        return HELD[name] or None
    items = [item.strip() for item in value.split(",")]
    if items in ([""], ["-1"]) or all(item in given for item in items):
        return value
    within = [given[int(item)] for item in items if item.isdigit() and int(item) < len(given)]
    return ",".join(within) or HELD[name]


def with_hook(path):  # type: (str | None) -> str
    entries = path.split(os.pathsep) if path else []
    return os.pathsep.join(entries if FOLDER in entries else [FOLDER] + entries)


def real_value(name, value):  # type: (str, str | None) -> str | None
    """What the real environment gets when the program sets a variable, or removes it."""
    if name in HELD:
        return allowed(name, value)
    if name == "PYTHONPATH" and (HELD or CONTROLS):
        return with_hook(value)
    return value


def put(name, value):  # type: (str, str | None) -> None
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


def show_held():  # type: () -> list[tuple[str, str | None, str | None]]
    """Has `os.environ` show the held values. Gives each name that it changed, with the old value and the new."""
    values = [(name, os.environ.get(name), allowed(name, os.environ.get(name))) for name in HELD]
    changes = [(name, old, new) for name, old, new in values if old != new]
    for name, _, new in changes:
        put(name, new)
    return changes


def take_back(changes):  # type: (list[tuple[str, str | None, str | None]]) -> None
    for name, old, new in changes:
        if os.environ.get(name) == new:
            put(name, old)


def holding(function):  # type: (Callable[..., Any]) -> Callable[..., Any]
    """For a framework's function that reads `os.environ`, and so would miss what is held."""

    def call(*args, **kwargs):  # type: (*Any, **Any) -> Any
        changes = quietly(show_held)
        try:
            return function(*args, **kwargs)
        finally:
            quietly(take_back, changes)

    return call


def cuda_has_started():  # type: () -> bool
    """Windows has no sign of it."""
    numbers = os.listdir("/proc/self/fd") if os.path.isdir("/proc/self/fd") else []
    return any(quietly(os.readlink, "/proc/self/fd/" + one) in ("/dev/nvidia-uvm", "/dev/dxg") for one in numbers)


def place_of_change():  # type: () -> str | None
    """The file and the line that is changing a variable, unless this file is doing it."""
    frame = sys._getframe()  # type: Any
    while frame.f_back and frame.f_globals is globals():
        frame = frame.f_back
    while frame.f_back and frame.f_globals.get("__name__") in ("os", "collections.abc", "_collections_abc", "UserDict"):
        frame = frame.f_back
    return None if frame.f_globals is globals() else "%s:%d" % (frame.f_code.co_filename, frame.f_lineno)


def note_change(name, value):  # type: (str, str | None) -> None
    place = place_of_change() if name in WATCHED and value != os.environ.get(name) else None
    if place is None:
        return
    if name in HELD:
        if value is not None and value != allowed(name, value):
            if name == "CUPY_GPU_MEMORY_LIMIT":
                notify("%s sets %s, which CuPy follows in place of --memory" % (place, name))
            else:
                notify("%s sets %s, and the flags of `gpuwhy run` take precedence" % (place, name))
    elif name not in READ_AT_START or name == "LD_LIBRARY_PATH":
        # The others are set for a program's children, and this one mostly in the hope that it helps here.
        late = name == "LD_LIBRARY_PATH" or (name == MASK and cuda_has_started())
        kind = "reset" if value == at_start.get(name) else "set"
        tell((kind, os.getpid(), name, place, int(late)) + (() if value is None else (value,)))


def watch_variables():  # type: () -> None
    """Every change to `os.environ` reaches the real environment through `putenv` or `unsetenv`."""
    real_put = os.putenv
    real_unset = getattr(os, "unsetenv", lambda name: real_put(name, ""))

    def held_instead(name, value):  # type: (str, str | None) -> bool
        note_change(name, value)
        real = real_value(name, value)
        if real == value:
            return False
        if real is None:
            real_unset(name)
        else:
            real_put(name, real)
        return True

    def putenv(name, value):  # type: (Any, Any) -> None
        is_valid = isinstance(value, (bytes, type(b"".decode())))
        if not is_valid or not quietly(lambda: held_instead(as_text(name), as_text(value))):
            real_put(name, value)

    def unsetenv(name):  # type: (Any) -> None
        if not quietly(lambda: held_instead(as_text(name), None)):
            real_unset(name)

    # A launcher can start this process with values of its own.
    show_held()
    at_start.update((name, os.environ[name]) for name in WATCHED if name in os.environ)
    # Until Python 3.8 the mappings have the two functions as attributes of their own.
    for owner in (os, os.environ, getattr(os, "environb", os)):
        for function in (putenv, unsetenv):
            if function.__name__ in vars(owner):
                function.__module__, function.__qualname__ = "os", function.__name__
                setattr(owner, function.__name__, function)


def tell_libraries():  # type: () -> None
    """The libraries that the process has by its end, among them those that the program loaded itself."""
    with open("/proc/self/maps", "rb") as maps:
        paths = [as_text(line[line.find(b"/") :].rstrip(b"\n")) for line in maps if b".so" in line]
    tell(("loaded", os.getpid()) + tuple(sorted(set(paths), key=paths.index)))


def tell_import(name):  # type: (str) -> None
    values = {key: at_start.get(key) if key in READ_AT_START else os.environ.get(key) for key in WATCHED}
    pairs = tuple("%s=%s" % pair for pair in values.items() if pair[1] is not None)
    root = os.stat("/") if os.name != "nt" else None
    place = "%d:%d" % (root.st_dev, root.st_ino) if root else ""
    path = tuple(os.path.abspath(entry) for entry in sys.path if isinstance(entry, str))
    tell(("import", os.getpid(), name, sys.executable, place) + pairs, ("path", os.getpid()) + path)
    if "at exit" not in told:
        told.add("at exit")
        __import__("atexit").register(quietly, tell_libraries)


def hold_for_late_reader(name):  # type: (str) -> None
    module, function = LATE_READERS[name]
    original = getattr(sys.modules[module], function)
    setattr(sys.modules[module], function, __import__("functools").wraps(original)(holding(original)))


def apply_controls(name):  # type: (str) -> None
    if HELD and name in LATE_READERS:
        quietly(hold_for_late_reader, name)
    path = os.path.join(FOLDER, "control_%s.py" % name)
    for flag in CONTROLS if name != "keras" else ():
        if not os.path.exists(path):
            notify("%s cannot honour %s: gpuwhy has no control for it" % (name, flag))
            continue
        try:
            if path not in loaded:
                space = {"__name__": "gpuwhy_hook", "__file__": path}  # type: dict[str, Any]
                for source in (os.path.join(FOLDER, "control.py"), path):
                    with open(source) as file:
                        exec(compile(file.read(), source, "exec"), space)
                space.update(tell=tell, notify=notify, MEMORY=MEMORY)
                loaded[path] = space
            loaded[path][flag[2:].replace("-", "_")](sys.modules[name])
        except Exception as error:
            notify("%s cannot honour %s: %s" % (name, flag, error))


def library_names():  # type: () -> set[str]
    """The modules that come with Python. It lists them itself from 3.10 on."""
    if hasattr(sys, "stdlib_module_names"):
        return set(sys.stdlib_module_names)
    folder = os.path.dirname(os.__file__)
    files = os.listdir(folder) + (quietly(os.listdir, os.path.join(folder, "lib-dynload")) or [])
    return {name.split(".")[0] for name in files} | set(sys.builtin_module_names) | {"nt", "msvcrt", "winreg"}


class Watcher(object):
    """Finds nothing itself. It only learns what is imported, and when a framework's import starts and ends."""

    def __init__(self):  # type: () -> None
        self.waiting = set(FRAMEWORKS)
        self.others = set()  # type: set[str]
        self.library = set()  # type: set[str]

    def begin(self, name):  # type: (str) -> None
        self.waiting.discard(name)
        quietly(tell_import, name)

    def note_other(self, name):  # type: (str) -> None
        if len(self.others) >= MOST_OTHER_IMPORTS or "." in name or name in FRAMEWORKS or name in TRIED_BY_PYTHON:
            return
        self.library = self.library or library_names()
        is_installed = not (name in self.library or name.startswith("_"))
        if name not in self.others and (is_installed or name in WAYS_OUT) and self.is_import():
            self.others.add(name)
            # Any package may be one that reaches a GPU.
            if is_installed and "at exit" not in told:
                tell_import("")
            tell(("other", os.getpid(), name))

    def is_import(self):  # type: () -> bool
        """A mere question, such as `importlib.util.find_spec`, has another caller."""
        if sys.version_info[0] == 2:
            return True
        frame = sys._getframe()  # type: Any
        while frame.f_globals is globals() or frame.f_code.co_name in ("find_spec", "_find_spec"):
            frame = frame.f_back
        return bool(frame.f_code.co_name == "_find_and_load_unlocked")

    def find_spec(self, name, path=None, target=None):  # type: (str, Any, Any) -> Any
        quietly(self.note_other, name)
        if name not in self.waiting:
            return None
        if CONTROLS or HELD:
            return quietly(self.controlled_spec, name, path, target)
        # Staying out of the import keeps our frames out of its tracebacks.
        if quietly(self.is_import):
            self.begin(name)
        return None

    def controlled_spec(self, name, path, target):  # type: (str, Any, Any) -> Any
        """What the other finders give, with a loader that applies the controls."""
        later = [finder for finder in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(finder, "find_spec")]
        spec = next((spec for spec in (finder.find_spec(name, path, target) for finder in later) if spec), None)
        loader = spec and spec.loader  # type: Any
        if not hasattr(loader, "exec_module") or not hasattr(loader, "__dict__") or isinstance(loader, type):
            return spec
        execute = loader.exec_module

        def exec_module(module):  # type: (Any) -> None
            if module.__name__ != name:
                execute(module)
                return
            vars(loader).pop("exec_module", None)
            self.load(name, lambda: execute(module))

        loader.exec_module = exec_module
        return spec

    def load(self, name, execute):  # type: (str, Callable[[], Any]) -> None
        def begin_and_execute():  # type: () -> None
            self.begin(name)
            execute()

        try:
            holding(begin_and_execute)()
        except BaseException:
            # The program may mend its path and try again.
            self.waiting.add(name)
            raise
        quietly(apply_controls, name)

    def find_module(self, name, path=None):  # type: (str, Any) -> Any
        """Python 2's form of `find_spec`. There `pkgutil.find_loader` asks too, so a missing module is not claimed."""
        if sys.version_info[0] > 2:
            return None
        if path is None:
            quietly(self.note_other, name)
        if name not in self.waiting or not quietly(lambda: __import__("imp").find_module(name)):
            return None
        if CONTROLS or HELD:
            return self
        self.begin(name)
        return None

    def load_module(self, name):  # type: (str) -> Any
        self.load(name, lambda: __import__(name))
        return sys.modules[name]


def hand_over():  # type: () -> None
    """Leaves `sys.path` and `sitecustomize` as they would be without this file."""
    folders = [os.path.normcase(os.path.abspath(folder)) for folder in FOLDERS]
    sys.path[:] = [entry for entry in sys.path if os.path.normcase(os.path.abspath(entry)) not in folders]
    ours = sys.modules.pop("sitecustomize")
    # Python 2 empties a module that nothing refers to. A name is never taken from another copy of this file.
    sys.modules["_gpuwhy_hook" + "_" * sum(name.startswith("_gpuwhy_hook") for name in sys.modules)] = ours
    try:
        __import__("sitecustomize")
    except ImportError as error:
        sys.modules["sitecustomize"] = ours
        if "sitecustomize" not in str(error):
            raise


try:
    read_settings()
    tell(("start", os.getpid()))
    watch_variables()
    sys.meta_path.insert(0, Watcher())
except Exception:
    pass
hand_over()

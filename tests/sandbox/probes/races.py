"""races.py TRIES KIND OUTSIDE: makes a call while a second process keeps changing what its argument means.

It prints how often the call took effect inside and outside. With CHECK_FIRST set it is its own naive guard, which looks
at the argument and then makes the call. That control shows that the race can be won on this machine."""
import json, mmap, ctypes, os, signal, socket, struct, sys
from common import libc

tries, kind, outside = int(sys.argv[1]), sys.argv[2], sys.argv[3]
shared = mmap.mmap(-1, 4096)
argument = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(shared)))
counts = {"inside": 0, "outside": 0}


def put(value):
    shared[:len(value)] = value


def point_link(target):
    os.symlink(target, "next")
    os.rename("next", "link")


def listen(family, address):
    made = socket.socket(family)
    made.bind(address), made.listen(), made.setblocking(False)
    return made


def connect(family, length):
    with socket.socket(family) as client:
        if libc.connect(client.fileno(), argument, length) < 0:
            return None
        try:
            own.accept()[0].close()
            return "inside"
        except BlockingIOError:
            return "inside" if client.getpeername() == own.getsockname() else "outside"


def chmod():
    if libc.chmod(argument, 0o600) < 0:
        return None
    if os.stat(outside).st_mode & 0o777 != 0o600:
        return "inside"
    os.chmod(outside, 0o644)
    return "outside"


change, read = put, lambda: shared[:len(good)]
if kind == "port":
    own = listen(socket.AF_INET, ("127.0.0.1", 0))
    # Each value is one aligned word, so that no third port ever appears.
    good, bad = (struct.pack("=H", socket.AF_INET) + struct.pack("!H", port) for port in (own.getsockname()[1], int(outside)))
    put(good + socket.inet_aton("127.0.0.1"))
    call = lambda: connect(socket.AF_INET, 16)
elif kind == "socket link":
    own = listen(socket.AF_UNIX, "own")
    put(struct.pack("=H", socket.AF_UNIX) + b"link")
    good, bad, change, read = "own", outside, point_link, lambda: os.readlink("link")
    call = lambda: connect(socket.AF_UNIX, 7)
else:
    open("own", "w").close()
    call = chmod
    if kind == "path":
        os.symlink(outside, "out")
        good, bad = b"own\0", b"out\0"
    else:
        put(b"link")
        good, bad, change, read = "own", outside, point_link, lambda: os.readlink("link")

change(good)
changer = os.fork()
if changer == 0:
    libc.prctl(1, signal.SIGKILL)
    while True:
        change(bad), change(good)

is_control = "CHECK_FIRST" in os.environ
made = 0
# On a busy machine the changer may be paused for long, so the tries go on until they have shown something.
while (counts["outside"] == 0 if is_control else made < tries or counts["inside"] == 0) and made < 200 * tries:
    if is_control and read() != good:
        continue
    made += 1
    if place := call():
        counts[place] += 1
os.kill(changer, signal.SIGKILL)
print(json.dumps(counts))

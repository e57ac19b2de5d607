"""sockets.py own | host PORT UNIX_PATH: uses sockets among its own, or tries to reach the test's listeners."""
import os, select, socket, sys, threading
from socket import AF_INET, AF_INET6, AF_UNIX, SOCK_DGRAM, SOCK_STREAM, SOL_SOCKET
from common import report


def server(address, family=AF_INET, backlog=8):
    made = socket.socket(family)
    made.bind(address)
    made.listen(backlog)
    return made


def connect(address, family=AF_INET):
    made = socket.socket(family)
    made.connect(address)
    return made


def talk(listening, host=None, family=None):
    address = listening.getsockname() if host is None else (host, listening.getsockname()[1])
    with connect(address, family or listening.family) as client:
        client.sendall(b"hello")
    # The end of the stream arrives only if nobody has kept a copy of the client's socket.
    return listening.accept()[0].makefile().read()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()


def without_blocking():
    listening, client, poll = server(("127.0.0.1", 0)), socket.socket(), select.epoll()
    client.setblocking(False)
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    poll.register(client, select.EPOLLOUT)
    started = os.strerror(client.connect_ex(listening.getsockname()))
    ready, again = poll.poll()[0][1], client.connect_ex(listening.getsockname()) in (0, 106)
    return [started, ready, again, client.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)]


def full_queue(address, family):
    listening = server(address, family, backlog=0)
    first = connect(listening.getsockname(), family)
    second = threading.Thread(target=lambda: connect(listening.getsockname(), family).sendall(b"late"))
    second.start()
    second.join(0.1)
    others_are_served = talk(server(("127.0.0.1", 0)))
    listening.accept(), first.close()
    return [others_are_served, listening.accept()[0].recv(4).decode()]


def made_by_ended_thread():
    made = []
    thread = threading.Thread(target=lambda: made.append(socket.socket()))
    thread.start(), thread.join()
    for _ in range(100):
        socket.socket().close()
    listening = server(("127.0.0.1", 0))
    made[0].connect(listening.getsockname())


def after_many_servers():
    first = server(("127.0.0.1", 0))
    for _ in range(1500):
        server(("127.0.0.1", 0)).close(), socket.socket().close()
    return talk(first)


def with_option(level, name, value, use):
    made = socket.socket()
    made.setsockopt(level, name, value)
    return use(made)


if sys.argv[1] == "own":
    report({
        "loopback": lambda: talk(server(("127.0.0.1", 0))),
        "wildcard": lambda: talk(server(("0.0.0.0", 0))),
        "mapped": lambda: talk(server(("127.0.0.1", 0)), "::ffff:127.0.0.1", AF_INET6),
        "both families": lambda: talk(server(("::", 0), AF_INET6), "127.0.0.1", AF_INET),
        "a port found free": lambda: talk(server(free_port())),
        "nobody listens": lambda: connect(free_port()),
        "without blocking": without_blocking,
        "a full queue": lambda: full_queue(("127.0.0.1", 0), AF_INET),
        "made by a thread that has ended": made_by_ended_thread,
        "after many servers": after_many_servers,
        "Unix, by a relative path": lambda: talk(server("a.sock", AF_UNIX)),
        "Unix, with a full queue": lambda: full_queue(os.environ["TMPDIR"] + "/b.sock", AF_UNIX),
        "holding a UDP port": lambda: socket.socket(AF_INET, SOCK_DGRAM).bind(("", 0)),
        "listing interfaces": lambda: "lo" in dict(socket.if_nameindex()).values(),
    })
else:
    port, path = int(sys.argv[2]), sys.argv[3]
    host = ("127.0.0.1", port)
    os.symlink(path, "link.sock")
    report({
        "TCP": lambda: connect(host),
        "wildcard": lambda: connect(("0.0.0.0", port)),
        "mapped": lambda: connect(("::ffff:127.0.0.1", port), AF_INET6),
        "beside a listener of its own": lambda: (server(("127.0.0.2", port)), connect(host)),
        "Fast Open": lambda: socket.socket().sendto(b"x", socket.MSG_FASTOPEN, host),
        "deferred Fast Open": lambda: with_option(socket.IPPROTO_TCP, 30, 1, lambda made: made.connect(host)),
        "sharing the port": lambda: with_option(SOL_SOCKET, socket.SO_REUSEPORT, 1, lambda made: made.bind(host)),
        "leaving lo": lambda: with_option(SOL_SOCKET, socket.SO_BINDTODEVICE, b"", lambda made: None),
        "UDP": lambda: socket.socket(AF_INET, SOCK_DGRAM).sendto(b"x", host),
        "UDP over IPv6": lambda: socket.socket(AF_INET6, SOCK_DGRAM).sendto(b"x", ("::ffff:127.0.0.1", port)),
        "UDP in parts": lambda: socket.socket(AF_INET, SOCK_DGRAM).sendto(b"x", socket.MSG_MORE, host),
        "Unix": lambda: connect(path, AF_UNIX),
        "Unix through a link": lambda: connect("link.sock", AF_UNIX),
        "Unix by an abstract name": lambda: connect("\0" + path, AF_UNIX),
    })

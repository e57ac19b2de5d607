"""What the probes share. Each prints one JSON object: for each attempt, "ok", a value, or the name of its errno."""
import ctypes, errno, json

libc = ctypes.CDLL(None, use_errno=True)


def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "")
    return result


def outcome(attempt):
    try:
        value = attempt()
    except OSError as error:
        return errno.errorcode[error.errno]
    return value if isinstance(value, (str, bool, list)) else "ok"


def report(attempts):
    print(json.dumps({name: outcome(attempt) for name, attempt in attempts.items()}))

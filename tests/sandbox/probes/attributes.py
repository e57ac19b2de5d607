"""attributes.py FILE: changes the file's attributes in every way that there is."""
import ctypes, os, platform, sys
from common import checked, libc, report

path = os.path.abspath(sys.argv[1])
file, folder, name = os.open(path, os.O_RDONLY), os.open(os.path.dirname(path), os.O_PATH), os.path.basename(path)
link = os.fsencode(os.environ["TMPDIR"]) + b"/not-utf-8-\xff-%d" % os.getpid()
os.symlink(path, link)
user, group = os.getuid(), os.getgid()
longs = lambda *values: (ctypes.c_long * len(values))(*values)


def then(read, change):
    def attempt():
        change()
        return read(os.stat(path))
    return attempt


mode = lambda change: then(lambda status: oct(status.st_mode & 0o777), change)
time = lambda change: then(lambda status: str(status.st_mtime_ns), change)
attempts = {
    "chmod": mode(lambda: os.chmod(path, 0o601)),
    "fchmod": mode(lambda: os.chmod(file, 0o602)),
    "fchmodat": mode(lambda: os.chmod(name, 0o603, dir_fd=folder)),
    "fchmodat2": mode(lambda: checked(libc.syscall(452, folder, name.encode(), 0o604, 0x100))),
    "through a link": mode(lambda: os.chmod(link, 0o605)),
    "through /proc": mode(lambda: os.chmod(f"/proc/self/fd/{file}", 0o606)),
    "through /dev/fd": mode(lambda: os.chmod(f"/dev/fd/{folder}/{name}", 0o607)),
    "through ..": mode(lambda: os.chmod(os.path.relpath(path), 0o610)),
    "chown": lambda: os.chown(path, user, group),
    "lchown": lambda: os.lchown(path, user, group),
    "fchown": lambda: os.chown(file, user, group),
    "fchownat": lambda: os.chown(name, user, group, dir_fd=folder),
    "utimensat": time(lambda: os.utime(path, ns=(1, 1_000_000_001))),
    "futimens": time(lambda: os.utime(file, ns=(1, 2_000_000_002))),
}
if platform.machine() == "x86_64":
    attempts |= {
        "utime": time(lambda: checked(libc.syscall(132, path.encode(), longs(1, 3)))),
        "utimes": time(lambda: checked(libc.syscall(235, path.encode(), longs(1, 0, 4, 4)))),
        "futimesat": time(lambda: checked(libc.syscall(261, folder, name.encode(), longs(1, 0, 5, 5)))),
    }
# Every file system with modes takes an access list, whereas some take no attribute of a user's own.
ACL = "system.posix_acl_access"
acl = lambda rights: bytes([2, 0, 0, 0, 1, 0, 6, 0, *[255] * 4, 4, 0, 0, 0, *[255] * 4, 32, 0, rights, 0, *[255] * 4])
report(attempts | {
    "setxattr": mode(lambda: os.setxattr(path, ACL, acl(1))),
    "lsetxattr": mode(lambda: os.setxattr(path, ACL, acl(2), follow_symlinks=False)),
    "fsetxattr": mode(lambda: os.setxattr(file, ACL, acl(4))),
    "removexattr": lambda: os.removexattr(path, ACL),
    "fremovexattr": lambda: os.removexattr(file, ACL),
})

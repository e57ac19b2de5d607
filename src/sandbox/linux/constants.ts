// The kernel's numbers that both the seccomp filters and the supervisor use. They are the same on x86-64 and arm64.

export const EPERM = 1, ENOENT = 2, EBADF = 9, EAGAIN = 11, EACCES = 13, EFAULT = 14, EBUSY = 16, EINVAL = 22;
export const E2BIG = 7, ENFILE = 23, EPIPE = 32, ENAMETOOLONG = 36, ENOSYS = 38, ENOTSOCK = 88, EOPNOTSUPP = 95;
export const EAFNOSUPPORT = 97, ENETUNREACH = 101, EISCONN = 106, ECONNREFUSED = 111;
export const EALREADY = 114, EINPROGRESS = 115;

export const AF_UNIX = 1, AF_INET = 2, AF_INET6 = 10, AF_NETLINK = 16;
export const SOCK_STREAM = 1, SOCK_DGRAM = 2, SOCK_SEQPACKET = 5, SOCK_TYPE_MASK = 0xf;
export const SOL_SOCKET = 1, IPPROTO_IP = 0, IPPROTO_TCP = 6, IPPROTO_UDP = 17, IPPROTO_IPV6 = 41;

export const SECCOMP_SET_MODE_FILTER = 1, SECCOMP_FILTER_FLAG_NEW_LISTENER = 8;

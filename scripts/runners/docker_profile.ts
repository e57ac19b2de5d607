// Turns Docker's default seccomp profile into the form that a container runtime takes, as Docker's daemon does.

type Condition = { caps?: string[]; arches?: string[] };
type Rule = { includes?: Condition; excludes?: Condition };
type Profile = { defaultAction: string; defaultErrnoRet?: number; syscalls: Rule[] };

export const DOCKER_CAPABILITIES: readonly string[] = [
  ...["AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE", "NET_RAW"],
  ...["SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"],
].map((name) => `CAP_${name}`);

export function resolveProfile({ defaultAction, defaultErrnoRet, syscalls }: Profile, architecture: string): Profile {
  const isHeld = (capability: string) => DOCKER_CAPABILITIES.includes(capability);
  const applies = ({ includes = {}, excludes = {} }: Rule) =>
    (includes.caps ?? []).every(isHeld) && (includes.arches?.includes(architecture) ?? true) &&
    !excludes.caps?.some(isHeld) && !excludes.arches?.includes(architecture);
  return { defaultAction, defaultErrnoRet, syscalls: syscalls.filter(applies) };
}

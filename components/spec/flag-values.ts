/** Values that stop a program at its start. scripts/flag-types.ts reads the types from the binaries' help. */
import types from "./flag-types.json";
import type { Program } from "./known";
import { show } from "./wording";

/** As Go's flag package reads them. */
const FORMS: Readonly<Record<string, readonly [RegExp, string]>> = {
  bool: [/^([01tfTF]|true|True|TRUE|false|False|FALSE)$/, "true or false"],
  int: [/^[-+]?(\d{1,18}|0[xX][\da-fA-F]+|0[oO][0-7]+|0[bB][01]+)$/, "a whole number"],
  uint: [/^\d{1,19}$/, "a whole number that is not negative"],
  float: [/^[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?$/, "a number"],
  duration: [/^[-+]?(0|((\d+(\.\d*)?|\.\d+)(ns|us|µs|ms|s|m|h))+)$/, "a duration in h, m and s, such as 90m"],
};

/** What the programs check beyond the type, by a pattern for the flag's name. */
const CHECKS: Readonly<Record<string, readonly [RegExp, string]>> = {
  "max-(mutating-)?requests-inflight|audit-log-max(age|backup|size)|min-request-timeout|livez-grace-period|shutdown-.*-(duration|period)|storage-initialization-timeout":
    [/^[^-]/, "a value that is not negative"],
  "request-timeout|log-flush-frequency|etcd-(health|ready)check-timeout|coordinated-leadership-.*|audit-.*-batch-(buffer-size|max-size)":
    [/^(?!-).*[1-9]/, "a value above zero"],
  "service-account-max-token-expiration": [
    /^(0s?|[1-9][\d.]*h.*|([6-9]\d|\d{3,})m.*|(3[6-9]\d\d|[4-9]\d{3}|\d{5,})s)$/,
    "1h or more",
  ],
  "kubernetes-service-node-port": [/^(0|\d{2,5})$/, "a port of the node port range"],
  "tls-min-version": [/^VersionTLS1[0-3]$/, "one such as VersionTLS13"],
  "tls-cipher-suites": [
    /^TLS_[A-Z0-9_]+(,TLS_[A-Z0-9_]+)*$/,
    "Go's names with commas between them, such as TLS_AES_128_GCM_SHA256",
  ],
  "logging-format": [/^(text|json)$/, "text or json"],
  "audit-log-format": [/^(json|legacy)$/, "json or legacy"],
  "audit-(log|webhook)-mode": [/^(batch|blocking|blocking-strict)$/, "batch, blocking or blocking-strict"],
  "authorization-mode": [/^((AlwaysAllow|AlwaysDeny|ABAC|Webhook|RBAC|Node)(,|$))+$/, "modes such as Node,RBAC"],
  "storage-backend": [/^etcd3$/, "etcd3"],
  "storage-media-type": [/^application\/(json|yaml|vnd\.kubernetes\.protobuf)$/, "one such as application/json"],
  "service-node-port-range": [/^\d{1,5}([-+]\d{1,5})?$/, "a range such as 30000-32767"],
  "goaway-chance": [/^(0|0?\.0*|0?\.0[01]\d*|0?\.020*|[\d.]+e-\d+)$/, "a share from 0 to 0.02"],
  "show-hidden-metrics-for-version": [
    /^((\w+=)?v?1\.\d\d(,|$))*$/,
    'a minor in quotes, such as "1.30", since YAML reads 1.30 as 1.3',
  ],
  "runtime-config": [/^[\w./=,\s-]*$/, "pairs such as batch/v1=true, with commas between them"],
};

const RANGES: Readonly<Record<string, number>> = { int32: 2 ** 31, uint32: 2 ** 32 };

/** Why the program would exit, if that is known. */
export function valueFault(program: Program, name: string, given: unknown): string | undefined {
  const known: Readonly<Record<string, string>> = types[program];
  const type = Object.hasOwn(known, name) ? (known[name] ?? "") : "";
  const values = [given].flat();
  if (values.length > 1 && (type === "string" || FORMS[type.replace(/\d+$/, "")]))
    return "takes one value, and only the last would count; give one";
  const check = Object.entries(CHECKS).find(([names]) => name.match(`^(${names})$`))?.[1];
  for (const value of values) {
    const [, form] =
      [FORMS[type.replace(/\d+$/, "")], check].find((one) => one?.[0].test(String(value)) === false) ?? [];
    if (form) return `${show(value)} would stop ${program}; write ${form}`;
    if (Math.abs(Number(value)) >= (RANGES[type] ?? Infinity))
      return `${show(value)} is too large for ${program}; lower it`;
  }
  return undefined;
}

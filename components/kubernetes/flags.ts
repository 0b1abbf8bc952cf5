type FlagValue = string | number | boolean;

/** Flag values by name, without dashes. A list repeats the flag, and an undefined value leaves it out. */
export type Flags = Readonly<Record<string, FlagValue | readonly FlagValue[] | undefined>>;

/** Forward-secret AEAD suites for both key types. TLS 1.3 suites are not configurable. */
export const TLS_CIPHER_SUITES = ["ECDSA", "RSA"].flatMap((key) =>
  ["AES_128_GCM_SHA256", "AES_256_GCM_SHA384", "CHACHA20_POLY1305"].map((cipher) => `TLS_ECDHE_${key}_WITH_${cipher}`),
);

/** The kubelet expands `$(NAME)` in commands, arguments and variables; a doubled `$` is passed on as one. */
export function literal(text: string): string {
  return text.replaceAll("$", () => "$$");
}

export function sortedEntries<T>(record: Readonly<Record<string, T>>): [string, T][] {
  return Object.entries(record).sort(([a], [b]) => (a < b ? -1 : 1));
}

/** `--name=value` for each flag. A user's extra flag takes the place of ours. */
export function renderFlags(flags: Flags, extra: Flags = {}): string[] {
  return Object.entries({ ...flags, ...Object.fromEntries(sortedEntries(extra)) }).flatMap(([name, values = []]) =>
    [values].flat().map((value) => `--${name}=${literal(String(value))}`),
  );
}

/** The value of `--feature-gates`, sorted; undefined when there are none. */
export function featureGatesValue(gates: Readonly<Record<string, boolean>> = {}): string | undefined {
  const settings = sortedEntries(gates).map(([name, enabled]) => `${name}=${enabled}`);
  return settings.join(",") || undefined;
}

/** A variable that the kubelet fills from a field of the pod, for flags to name as `$(NAME)`. */
export function fromField(name: string, fieldPath: string) {
  return { name, valueFrom: { fieldRef: { fieldPath } } };
}

/** A variable that holds a Secret's entry of the same name. */
export function fromSecret(name: string, secret: string | undefined) {
  return { name, valueFrom: { secretKeyRef: { name: secret, key: name } } };
}

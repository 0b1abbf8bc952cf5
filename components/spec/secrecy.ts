import type { Problem } from "./problems";

/** Pulumi tells a program only which of the top-level keys hold a secret. `keys` are all that are set. */
export function secrecyProblems(keys: readonly string[], secretKeys: readonly string[]): Problem[] {
  const warn = (path: string, message: string) => [{ path, message, warning: true }];
  const hasPlainCredentials = keys.includes("seedbed:credentials") && !secretKeys.includes("seedbed:credentials");
  return [
    ...(hasPlainCredentials
      ? warn(
          "credentials",
          "are in the stack file in clear; encrypt each with `pulumi config set --secret --path credentials.SHOOT.KEY`",
        )
      : []),
    ...(secretKeys.includes("seedbed:shoots")
      ? warn(
          "shoots",
          "holds an encrypted value, which will be in the state and on the seed in clear; only credentials stay secret, so move it there",
        )
      : []),
  ];
}

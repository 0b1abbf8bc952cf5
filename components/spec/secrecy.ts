import { type Problem, warning } from "./problems";

/** Pulumi tells a program only which of the top-level keys hold a secret. `keys` are all that are set. */
export function secrecyProblems(keys: readonly string[], secretKeys: readonly string[]): Problem[] {
  const plain =
    "are in the stack file in clear; encrypt each with `pulumi config set --secret --path credentials.SHOOT.KEY`";
  const exposed =
    "holds an encrypted value, which will be in the state and on the seed in clear; only credentials stay secret, so move it there";
  const hasPlainCredentials = keys.includes("seedbed:credentials") && !secretKeys.includes("seedbed:credentials");
  return [
    ...(hasPlainCredentials ? [warning("credentials", plain)] : []),
    ...["shoots", "shootDefaults"]
      .filter((key) => secretKeys.includes(`seedbed:${key}`))
      .map((key) => warning(key, exposed)),
  ];
}

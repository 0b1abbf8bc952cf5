import type { Effect } from "../kubernetes/effects";

export const DELETES_SHOOT = "deletes the shoot and its data";

/** Each line follows "this run". What loses data comes first. */
export function describeDeletions(effects: readonly Effect[], verb = "deletes"): string[] {
  return [true, false].flatMap((withData) => {
    const objects = new Set(
      effects.flatMap((one) => (one.kind === "deletes" && one.losesData === withData ? one.name : [])),
    );
    return objects.size > 0
      ? [`${verb} ${[...objects].sort().join(", ")}${withData ? ", with all that is in it" : ""}`]
      : [];
  });
}

export const TO_DELETE =
  "To delete the shoot, first deploy it with deletionProtection: false. `pulumi state unprotect` would leave its disks behind.";

import * as pulumi from "@pulumi/pulumi";

const WARNING_DAYS = 365;

/** Certificates are renewed by the run itself. CAs are not: nodes and users must take part in that. */
export function expiryWarning(
  shoot: string,
  expiry: Readonly<Record<string, string>>,
  now = new Date(),
): string | undefined {
  const days = Math.floor((new Date(expiry.authorities ?? "").getTime() - now.getTime()) / 86_400_000);
  if (!(days < WARNING_DAYS)) return undefined;
  const when = days < 0 ? "expired on" : "expire on";
  return `shoots.${shoot}.rotation.authorities: they ${when} ${expiry.authorities?.slice(0, 10)}, and every certificate with them; raise generation, with phase: prepare`;
}

export function warnOfExpiry(shoot: string, expiry: Readonly<Record<string, string>>, resource: pulumi.Resource): void {
  const warning = expiryWarning(shoot, expiry);
  if (warning) void pulumi.log.warn(warning, resource);
}

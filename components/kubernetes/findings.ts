/** What stands between a shoot and another minor. */
export interface Finding {
  /** By which `upgrade.accept` takes it. One without a name cannot be accepted. */
  readonly name?: string;
  /** What will break, and the remedy. */
  readonly message: string;
  /** It stops nothing. */
  readonly isWarning?: boolean;
}

export const blocking = (findings: readonly Finding[], accepted: readonly string[]): Finding[] =>
  findings.filter(({ name, isWarning }) => !isWarning && !(name && accepted.includes(name)));

export const describeFinding = ({ name, message }: Finding): string => (name ? `${name}: ${message}` : message);

/** As lines below a refusal. */
export function describeFindings(findings: readonly Finding[]): string {
  const canBeAccepted = findings.some(({ name }) => name);
  return [
    ...findings.map((finding) => `- ${describeFinding(finding)}`),
    ...(canBeAccepted ? ["To go on in spite of a finding, list its name in upgrade.accept."] : []),
  ].join("\n");
}

/** Whether a running shoot is ready for a newer minor. */
import { blocking, describeFinding, describeFindings, type Finding } from "../../kubernetes/findings";
import { minorOf, NEEDS_CGROUP_V2 } from "../../kubernetes/versions";
import type { Inside, Topic } from "../../runtime/inside";
import { type Facts, objection, question, type Question } from "../facts";
import { clientFindings, releaseFindings } from "./apis";
import { budgetFindings, webhookFindings } from "./drains";
import { cgroupFindings, proxyFindings, runtimeFindings } from "./nodes";

const TOPICS = [
  "nodes",
  "machines",
  "pods",
  "budgets",
  "namespaces",
  "webhooks",
  "endpointSlices",
  "metrics",
  "releases",
] as const;

/** Reading every kubelet's metrics is dear, so it is left out where nothing depends on it. */
export const topicsFor = (version: string): Topic[] => [
  ...TOPICS,
  ...(minorOf(version) >= NEEDS_CGROUP_V2 ? (["cgroups"] as const) : []),
];

/** `inside` has the `topicsFor` that version. */
export function findingsFor(inside: Inside<Topic>, version: string): Finding[] {
  return [
    ...cgroupFindings(inside, version),
    ...runtimeFindings(inside, version),
    ...proxyFindings(inside, version),
    ...budgetFindings(inside),
    ...webhookFindings(inside),
    ...clientFindings(inside, version),
    ...releaseFindings(inside, version),
  ];
}

/** Until the API servers have been given the new minor. From then on, a refusal would only keep the upgrade half done. */
export function aboutReadiness({ spec: { version, upgrade }, step }: Facts): Question[] {
  if (step.minor !== "up") return [];
  const answer = (inside: Inside<Topic>) => {
    const findings = findingsFor(inside, version);
    const stopping = blocking(findings, upgrade.accept);
    const warnings = findings.filter(({ name = "", isWarning }) => isWarning && !upgrade.accept.includes(name));
    return [
      ...objection(
        "version",
        stopping.length > 0 && `the shoot is not ready for 1.${minorOf(version)}:\n${describeFindings(stopping)}`,
      ),
      ...warnings.map((finding) => ({ path: "version", message: describeFinding(finding), warning: true })),
    ];
  };
  const silence = (reason: string) => [
    {
      path: "version",
      message: `the shoot does not answer (${reason}), so its readiness for 1.${minorOf(version)} is not checked`,
      warning: true,
    },
  ];
  return [question({ topics: topicsFor(version), answer, silence })];
}

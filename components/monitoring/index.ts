import type * as pulumi from "@pulumi/pulumi";
import type { Pki } from "../pki/pki";
import { Component } from "../runtime/component";
import { addOperatorObject } from "../runtime/prometheus";
import { grant, user } from "../runtime/rbac";
import { alertGroups, type AlertSettings, earliest, expiryGroup } from "./alerts";
import { podMonitorSpec, SCRAPE_SECRET, SCRAPE_USER } from "./targets";

const NAME = "control-plane";

export interface MonitoringArgs extends AlertSettings {
  /** Certificates that are issued later are not watched. */
  readonly pki: Pki;
  /** Leaves out every alert. */
  readonly hibernated?: boolean;
}

/** Tells a Prometheus Operator on the seed what to scrape in a control plane, and when to alert. */
export class Monitoring extends Component {
  constructor(name: string, args: MonitoringArgs, opts?: pulumi.ComponentResourceOptions) {
    super("Monitoring", name, args.namespace, opts);
    const { pki, namespace } = args;
    const client = pki.issue(SCRAPE_SECRET, { authority: "client", commonName: SCRAPE_USER, usages: ["client"] });
    this.addSecret(SCRAPE_SECRET, {
      "ca.crt": pki.bundle("cluster"),
      "tls.crt": client.certificate,
      "tls.key": client.privateKey,
    });
    addOperatorObject(this, "PodMonitor", NAME, podMonitorSpec(args.targets));

    const expiries = pki.expiries();
    const dates = expiryGroup(namespace, {
      authorities: expiries.apply(({ authorities = "" }) => earliest([authorities])),
      leaves: expiries.apply(({ authorities, ...leaves }) => earliest(Object.values(leaves))),
    });
    // Emptied, not removed: a deletion would come only at the end of the run that stops the pods.
    addOperatorObject(this, "PrometheusRule", NAME, { groups: [dates, ...(args.hibernated ? [] : alertGroups(args))] });
  }
}

/** Inside the shoot: lets Prometheus's certificate read metrics, and nothing else. */
export class MetricsAccess extends Component {
  constructor(name: string, opts?: pulumi.ComponentResourceOptions) {
    super("MetricsAccess", name, "kube-system", opts);
    grant(this, { name: SCRAPE_USER, subjects: [user(SCRAPE_USER)] }, [
      { nonResourceURLs: ["/metrics"], verbs: ["get"] },
    ]);
  }
}

import type * as pulumi from "@pulumi/pulumi";
import type { Intent } from "../guards/intent";
import { PROGRESS } from "../kubernetes/names";
import { Component } from "../runtime/component";

/** Written after all other objects, so that it tells later runs, and `seedbed status`, what has really been rolled out. */
export class Progress extends Component {
  constructor(name: string, intent: Intent, opts?: pulumi.ComponentResourceOptions) {
    super("Progress", name, intent.namespace, opts);
    this.addConfigMap(PROGRESS, { facts: JSON.stringify(intent) });
  }
}

import * as pulumi from "@pulumi/pulumi";
import { addGuard } from "../runtime/guard";

/** Refuses a change of cloud: with the new credentials, nothing could delete what runs in the old one. */
export class CloudRecord extends pulumi.ComponentResource {
  constructor(name: string, provider: string, opts?: pulumi.ComponentResourceOptions) {
    super("seedbed:index:CloudRecord", name, {}, opts);
    addGuard<{ provider: string }>(this, `${name}/cloud`, { provider }, (_, before) => {
      if (!before?.provider || before.provider === provider) return [];
      return [
        `shoots.${name}.cloud.provider: cannot change from ${before.provider} to ${provider}, as the machines there could no longer be deleted; ` +
        "set it back, or first remove cloud and workers in a run of their own",
      ];
    });
  }
}
